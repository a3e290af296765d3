#include "io/cli/http_client.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "base/encoding.hpp"
#include "berth/protocol.hpp"

namespace berth::cli {
namespace {

constexpr int most_redirects = 5;
constexpr long transfer_buffer_bytes = 512L << 10;

bool is_loopback_origin(std::string_view origin) {
  auto host = origin.substr(0, origin.rfind(':')).substr(origin.find('/') + 2);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  return remote::is_loopback(std::string(host));
}

void throw_fault(const curl::response& received, const std::string& origin) {
  using enum curl::fault;
  if (received.fault == too_long) fail(errc::internal, "the server's answer is too large");
  // A server may refuse and close while the body is still being sent.
  if (received.fault == none || (received.has_header && received.status >= 400)) return;
  const std::string cause = origin + ": " + received.fault_text;
  if (received.fault == untrusted)
    fail(errc::invalid_request, "cannot trust " + cause + " (see --ca-file)");
  fail(received.fault == unsupported_protocol ? errc::invalid_request : errc::unavailable,
       "no answer from " + cause);
}

errc code_of_status(long status) {
  static const std::map<long, errc> codes{
      {401, errc::unauthenticated}, {403, errc::forbidden},       {404, errc::not_found},
      {408, errc::unavailable},     {409, errc::offset_mismatch}, {410, errc::gone},
      {413, errc::too_large},       {422, errc::rejected},        {423, errc::unavailable},
      {429, errc::rate_limited},    {460, errc::digest_mismatch}, {507, errc::no_space}};
  if (const auto found = codes.find(status); found != codes.end()) return found->second;
  return status >= 500 ? errc::unavailable : errc::refused;
}

std::string text_member(const nlohmann::json& document, const char* name) {
  const auto found = document.find(name);
  return found != document.end() && found->is_string() ? found->get<std::string>() : "";
}

}  // namespace

error http_response::problem() const {
  const auto document = nlohmann::json::parse(body, nullptr, false);
  error cause{.code = code_of_status(status), .message = text_member(document, "detail")};
  const auto type = text_member(document, "type");
  cause.code = errc_named(type.substr(type.find_last_of("/#:") + 1)).value_or(cause.code);
  if (const auto location = header("location"); location && status / 100 == 3) {
    cause = {.code = errc::invalid_request,
             .message = "the server redirects to " + location->substr(0, location->find('?')) +
                        "; give that address instead"};
  } else if (cause.message.empty()) {
    cause.message = "the server answered " + std::to_string(status);
    if (!body.empty() && !body.starts_with('<')) cause.message += ": " + std::string(trim(body));
  }
  cause.message = printable(cause.message, 500);
  if (cause.code == errc::unauthenticated) {
    cause.message +=
        " (give --key, or BERTH_KEY with BERTH_SERVER, or the running server's --data-dir)";
  }
  return cause;
}

http_client::http_client(server_access server)
    : server_(std::move(server)), origin_(origin_of(server_.url)) {
  if (origin_.empty()) fail(errc::invalid_request, printable(server_.url) + " is not an HTTP URL");
  if (printable(server_.key, server_.key.size()) != server_.key) {
    fail(errc::invalid_request, "the key holds a control character");
  }
}

http_response http_client::send(const http_request& request) {
  auto url = request.url.starts_with('/') ? server_.url + request.url : request.url;
  auto response = perform(request, url, {});
  for (int hops = 0; hops < most_redirects && request.method == "GET" && response.status / 100 == 3;
       ++hops) {
    const auto location = response.header("location");
    if (!location) break;
    url = curl::resolved_url(url, *location);
    // A digest that comes with a redirect holds for the content that the redirect leads to.
    std::erase_if(response.headers, [](const auto& each) { return each.first != "repr-digest"; });
    response = perform(request, url, response.headers);
  }
  return response;
}

http_response http_client::perform(const http_request& request, const std::string& url,
                                   const header_list& carried) {
  const auto origin = origin_of(url);
  if (origin.empty()) fail(errc::invalid_request, printable(url) + " is not an HTTP URL");

  const bool is_own_origin = origin == origin_;
  const bool is_local = (is_own_origin && !server_.key_dir.empty()) || is_loopback_origin(origin);
  const std::string_view body = request.body;
  curl::request wanted{
      .method = request.method,
      .url = url,
      .headers = request.headers,
      .body = {&body, 1},
      .source = request.source,
      .source_length = request.source_length,
      .max_body_bytes = std::size_t{64} << 20,
      .connect_timeout = std::chrono::seconds{10},
      // This is longer than a server waits for a verdict.
      .stall_timeout = std::chrono::seconds{90},
      .send_buffer_bytes = transfer_buffer_bytes,
      .receive_buffer_bytes = request.sink ? transfer_buffer_bytes : 0,
      .user_agent = "berth/" BERTH_VERSION,
      .ca_file = server_.ca_file,
      .pinned_key = is_own_origin ? server_.pinned_key : "",
      // A proxy from the environment cannot reach this machine's server, and must not see its key.
      .may_use_proxy = !is_local};
  if (is_own_origin && !server_.key.empty()) {
    expect_key_is_safe(server_);
    wanted.headers.push_back("Authorization: Bearer " + server_.key);
  }

  http_response response{.headers = carried};
  const auto copy_header_once = [&](const curl::response& from) {
    if (response.status != 0 || from.status == 0) return;
    *server_.reached = true;
    response.status = from.status;
    response.headers.insert(response.headers.end(), from.headers.begin(), from.headers.end());
  };
  if (request.sink)
    wanted.sink = [&](const curl::response& from, std::string_view piece) {
      copy_header_once(from);
      request.sink(response, piece);
    };
  curl::response received = connections_->send(std::move(wanted));
  copy_header_once(received);
  throw_fault(received, origin);
  response.body = std::move(received.body);
  return response;
}

http_response http_client::fetch(const http_request& request) {
  auto response = send(request);
  if (!response.ok()) throw failure(response.problem());
  return response;
}

}  // namespace berth::cli
