#include "io/http/uploads/endpoint.hpp"

#include "io/http/fields/digests.hpp"
#include "io/http/problem.hpp"
#include "io/http/text.hpp"
#include "io/http/uploads/draft_versions.hpp"
#include "io/http/uploads/handlers.hpp"
#include "io/http/uploads/statements.hpp"

namespace berth::http {
namespace {

enum class protocol : std::uint8_t { plain, tus, draft };

struct choice {
  std::string_view route;
  upload_handler handle;
};

awaitable<void> describe_protocols(exchange& current) {
  const std::uint64_t max_size = current.home().settings.max_size;
  current.answer.status = 204;
  current.answer.headers = {
      {"Tus-Version", "1.0.0"},
      {"Tus-Extension",
       "creation,creation-with-upload,creation-defer-length,expiration,checksum,checksum-trailer,"
       "termination,concatenation,concatenation-unfinished"},
      {"Tus-Max-Size", std::to_string(max_size)},
      {"Tus-Checksum-Algorithm", std::string(tus_checksum_algorithms)},
      {"Upload-Limit", limit_field(max_size)},
      {"Accept-Patch", "application/offset+octet-stream, application/partial-upload"}};
  co_return;
}

awaitable<void> refuse_version(exchange& current) {
  current.answer = problem(fault::unsupported_version,
                           "Send Tus-Resumable: 1.0.0, or Upload-Draft-Interop-Version: 3 to 8. "
                           "For a plain upload, use PUT.");
  current.answer.headers.emplace_back("Tus-Version", "1.0.0");
  co_return;
}

awaitable<void> refuse_method(exchange& current) {
  const char* allowed =
      name_in_path(current).empty() ? "OPTIONS, POST, PUT" : "DELETE, GET, HEAD, OPTIONS, PATCH";
  current.answer = problem(fault::method_not_allowed, std::string("Use one of ") + allowed + ".");
  current.answer.headers.emplace_back("Allow", allowed);
  co_return;
}

awaitable<void> refuse_name(exchange&) {
  fail(errc::not_found, "There is no such upload.");
}

choice choose_creation(const exchange& current, std::string_view method,
                       const draft_version* draft) {
  const bool has_flag = draft != nullptr && current.header(draft->flag).has_value();
  if (method == "PUT") return {"create", has_flag ? draft_create : plain_create};
  if (method != "POST" && !(method == "PATCH" && has_flag)) return {"none", refuse_method};
  if (draft != nullptr) return {"create", draft_create};
  return {"create", current.header("Tus-Resumable") ? tus_create : refuse_version};
}

choice choose_for_upload(std::string_view method, protocol spoken, const draft_version* draft) {
  if (method == "DELETE")
    return {"terminate", draft != nullptr ? draft_terminate : terminate_upload};
  if (method == "PATCH" && spoken == protocol::plain) return {"append", refuse_version};
  if (method == "PATCH") return {"append", draft != nullptr ? draft_append : tus_append};
  if (method != "GET" && method != "HEAD") return {"none", refuse_method};
  if (draft != nullptr && (method == "HEAD" || draft->get_gives_offset))
    return {"offset", draft_offset};
  if (spoken == protocol::tus && method == "HEAD") return {"offset", tus_offset};
  return {"download", serve_download};
}

choice choose(exchange& current) {
  const std::string_view method =
      current.header("X-HTTP-Method-Override").value_or(current.head().method);
  const std::optional<std::string_view> tus_version = current.header("Tus-Resumable");
  const draft_version* draft = draft_spoken(current.head().fields);
  const protocol tus_or_plain = tus_version ? protocol::tus : protocol::plain;
  const protocol spoken = draft != nullptr ? protocol::draft : tus_or_plain;
  current.protocol_lines = draft != nullptr ? draft->lines : tus_lines;
  if (method == "OPTIONS") return {"options", describe_protocols};
  if (spoken == protocol::tus && tus_version != "1.0.0") return {"none", refuse_version};
  const std::string name = name_in_path(current);
  if (name.empty() || method == "PUT") return choose_creation(current, method, draft);
  const choice chosen = choose_for_upload(method, spoken, draft);
  const std::optional<upload_id> id = upload_id::parse(name);
  if (!id) return {chosen.route, refuse_name};
  current.upload = *id;
  return chosen;
}

}  // namespace

upload_handler choose_upload_handler(exchange& current) {
  const choice chosen = choose(current);
  current.route = chosen.route;
  return chosen.handle;
}

void adapt_offset_refusal(exchange& current) {
  if (current.route != "offset" || !current.answer.cause) return;
  error cause = *current.answer.cause;
  cause.offset.reset();
  const draft_version* draft = draft_spoken(current.head().fields);
  unsigned status = current.answer.status;
  if (status >= 500 || status == 429 || cause.code == errc::stale_token) status = 423;
  if (is_verdict(cause) || cause.code == errc::content_conflict || cause.code == errc::gone)
    status = draft != nullptr ? draft->ended_status : 410;
  current.answer = problem(cause, status);
  current.answer.headers.emplace_back("Cache-Control", "no-store");
  if (draft != nullptr && status == 423) add_flag(current.answer, *draft, false);
}

}  // namespace berth::http
