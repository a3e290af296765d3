#include "io/protocols/endpoint.hpp"

#include "io/protocols/admission.hpp"
#include "io/protocols/tus_verdict.hpp"
#include "io/protocols/upload_headers.hpp"

namespace berth::protocols {
namespace {

/// The name of the route, for the log and the metrics, and the handler.
using choice = std::pair<std::string_view, handler>;

task<> describe_protocols(stream& current) {
  current.answer.status = 204;
  describe_tus(current);
  describe_ietf(current);
  current.add_header("Accept-Patch", "application/offset+octet-stream, application/partial-upload");
  co_return;
}

task<> refuse_method(stream& current) {
  const char* allowed =
      name_in_path(current).empty() ? "OPTIONS, POST, PUT" : "DELETE, GET, HEAD, OPTIONS, PATCH";
  current.answer = problem(fault::method_not_allowed, std::string("Use one of ") + allowed + ".");
  current.add_header("Allow", allowed);
  co_return;
}

task<> refuse_name(stream&) {
  fail(errc::not_found, "There is no such upload.");
}

choice choose_creation(std::string_view method, const protocol& spoken) {
  if (method == "POST" ||
      (spoken.creates_by_put_or_patch && (method == "PUT" || method == "PATCH")))
    return {"create", spoken.create};
  return method == "PUT" ? choice{"create", plain_create} : choice{"none", refuse_method};
}

choice choose_for_upload(std::string_view method, const protocol& spoken) {
  if (method == "DELETE") return {"terminate", spoken.terminate};
  if (method == "PATCH") return {"append", spoken.append};
  if (method != "GET" && method != "HEAD") return {"none", refuse_method};
  if (spoken.offset && (method == "HEAD" || spoken.get_gives_offset))
    return {"offset", spoken.offset};
  return {"download", serve_download};
}

choice choose(stream& current, const protocol& spoken) {
  const std::string_view method =
      current.header("X-HTTP-Method-Override").value_or(current.head().method);
  if (method == "OPTIONS") return {"options", describe_protocols};
  if (!spoken.is_supported_version) return {"none", refuse_version};
  const std::string name = name_in_path(current);
  if (name.empty() || method == "PUT") return choose_creation(method, spoken);
  auto [route, handle] = choose_for_upload(method, spoken);
  const std::optional<upload_id> id = upload_id::parse(name);
  if (id) current.upload = *id;
  return {route, id ? std::move(handle) : refuse_name};
}

class upload_endpoint final : public endpoint {
 public:
  handler choose_handler(stream& current) override {
    const protocol spoken = protocol_of(current);
    current.protocol_header = spoken.version_header;
    auto [route, handle] = choose(current, spoken);
    current.route = route;
    return std::move(handle);
  }

  /// Stock clients start again from zero after nearly any failed offset request. So for such a
  /// request, a temporary fault becomes 423, which they retry, and an upload that has ended 410.
  void adapt_refusal(stream& current) override {
    const protocol spoken = protocol_of(current);
    if (current.head().target.empty()) {
      current.protocol_header = spoken.version_header;
      if (current.head().method == "HEAD") current.route = "offset";
    }
    if (current.route != "offset" || !current.answer.cause) return;
    error cause = *current.answer.cause;
    cause.offset.reset();
    unsigned status = current.answer.status;
    if (status >= 500 || status == 429 || cause.code == errc::stale_token) status = 423;
    if (is_verdict(cause) || cause.code == errc::content_conflict || cause.code == errc::gone)
      status = spoken.ended_status;
    current.answer = problem(cause, status);
    current.add_header("Cache-Control", "no-store");
    if (const auto [name, value] = spoken.incomplete_header; status == 423 && !name.empty())
      current.add_header(name, std::string(value));
  }

 private:
  protocol protocol_of(const stream& current) {
    if (auto ietf = match_ietf(current)) return std::move(*ietf);
    if (auto tus = match_tus(current, unanswered_)) return std::move(*tus);
    return {};
  }

  unanswered_creations unanswered_;
};

}  // namespace

task<> refuse_version(stream& current) {
  current.answer = problem(fault::unsupported_version,
                           "Send Tus-Resumable: 1.0.0, or Upload-Draft-Interop-Version: 3 to 8. "
                           "For a plain upload, use PUT.");
  current.add_header("Tus-Version", "1.0.0");
  co_return;
}

task<> terminate_upload(stream& current) {
  (co_await ask_about<cancel_upload>(current)).value();
  current.answer.status = 204;
}

std::shared_ptr<endpoint> make_upload_endpoint() {
  return std::make_shared<upload_endpoint>();
}

}  // namespace berth::protocols
