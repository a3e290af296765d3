#include "io/cli/http_client.hpp"

#include <curl/curl.h>

#include <array>
#include <exception>
#include <nlohmann/json.hpp>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "berth/protocol.hpp"
#include "config/values.hpp"

namespace berth::cli {
namespace {

constexpr long connect_timeout_seconds = 10;
/// Longer than a server waits for a verdict.
constexpr long silence_timeout_seconds = 90;
constexpr int most_redirects = 5;
constexpr long transfer_buffer_bytes = 512L << 10;
constexpr std::size_t largest_kept_body_bytes = std::size_t{64} << 20;

/// A digest that came with a redirect holds for the content that it leads to.
bool is_not_digest(const std::pair<std::string, std::string>& header) {
  return header.first != "repr-digest";
}

/// One request, as libcurl's callbacks see it.
struct curl_exchange {
  CURL* handle;
  const http_request& request;
  http_response response;
  std::exception_ptr thrown;
  /// The whole header of a final response has arrived.
  bool answered = false;

  template <class Step>
  std::size_t guarded(std::size_t on_failure, Step step) {
    try {
      return step();
    } catch (...) {
      thrown = std::current_exception();
      return on_failure;
    }
  }

  static std::size_t on_header(char* data, std::size_t, std::size_t size, curl_exchange* self) {
    const std::string_view line(data, size);
    if (line.starts_with("HTTP/")) {
      std::erase_if(self->response.headers, is_not_digest);
    } else if (const auto colon = line.find(':'); colon != std::string_view::npos) {
      self->response.headers.emplace_back(lower_case(line.substr(0, colon)),
                                          trim(line.substr(colon + 1)));
    }
    curl_easy_getinfo(self->handle, CURLINFO_RESPONSE_CODE, &self->response.status);
    self->answered = self->response.status >= 200 && (line == "\r\n" || line == "\n");
    return size;
  }

  static std::size_t on_body(char* data, std::size_t, std::size_t size, curl_exchange* self) {
    return self->guarded(0, [&] {
      if (self->request.sink && self->response.ok()) {
        self->request.sink(self->response, {data, size});
      } else if (self->response.body.append(data, size).size() > largest_kept_body_bytes) {
        fail(errc::internal, "the server's answer is too large");
      }
      return size;
    });
  }

  static std::size_t on_read(char* data, std::size_t, std::size_t size, curl_exchange* self) {
    return self->guarded(CURL_READFUNC_ABORT, [&] { return self->request.source({data, size}); });
  }
};

void set_method_and_body(curl_exchange& exchange) {
  auto* handle = exchange.handle;
  const auto& request = exchange.request;
  if (request.method == "HEAD") {
    curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
  } else if (request.method == "GET") {
    curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
  } else if (request.source) {
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_easy_setopt(handle, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(handle, CURLOPT_INFILESIZE_LARGE,
                     static_cast<curl_off_t>(request.source_length));
    curl_easy_setopt(handle, CURLOPT_READFUNCTION, &curl_exchange::on_read);
    curl_easy_setopt(handle, CURLOPT_READDATA, &exchange);
  } else {
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request.body.data());
  }
}

void set_transport(curl_exchange& exchange, const std::string& ca_file) {
  auto* handle = exchange.handle;
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "berth/" BERTH_VERSION);
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, connect_timeout_seconds);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, silence_timeout_seconds);
  curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, transfer_buffer_bytes);
  if (exchange.request.sink) curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, transfer_buffer_bytes);
  if (!ca_file.empty()) curl_easy_setopt(handle, CURLOPT_CAINFO, ca_file.c_str());
  curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, &curl_exchange::on_header);
  curl_easy_setopt(handle, CURLOPT_HEADERDATA, &exchange);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, &curl_exchange::on_body);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &exchange);
}

/// The pin takes the place of the checks of chain and name.
void accept_only_key(CURL* handle, const std::string& pin) {
  curl_easy_setopt(handle, CURLOPT_PINNEDPUBLICKEY, pin.c_str());
  curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, 0L);
  curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, 0L);
}

bool is_loopback_origin(std::string_view origin) {
  auto host = origin.substr(0, origin.rfind(':')).substr(origin.find('/') + 2);
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  return remote::is_loopback(std::string(host));
}

[[noreturn]] void fail_transport(CURLcode outcome, const std::string& origin, const char* reason) {
  const std::string cause = *reason != 0 ? reason : curl_easy_strerror(outcome);
  if (outcome == CURLE_PEER_FAILED_VERIFICATION || outcome == CURLE_SSL_CACERT_BADFILE) {
    fail(errc::invalid_request, "cannot trust " + origin + ": " + cause + " (see --ca-file)");
  }
  fail(outcome == CURLE_UNSUPPORTED_PROTOCOL ? errc::invalid_request : errc::unavailable,
       "no answer from " + origin + ": " + cause);
}

errc code_of_status(long status) {
  switch (status) {
    case 401:
      return errc::unauthenticated;
    case 403:
      return errc::forbidden;
    case 404:
      return errc::not_found;
    case 409:
      return errc::offset_mismatch;
    case 410:
      return errc::gone;
    case 413:
      return errc::too_large;
    case 422:
      return errc::rejected;
    case 429:
      return errc::rate_limited;
    case 460:
      return errc::digest_mismatch;
    case 507:
      return errc::no_space;
    case 408:
    case 423:
      return errc::unavailable;
    default:
      return status >= 500 ? errc::unavailable : errc::refused;
  }
}

std::string text_member(const nlohmann::json& document, const char* name) {
  const auto found = document.find(name);
  return found != document.end() && found->is_string() ? found->get<std::string>() : "";
}

}  // namespace

std::optional<std::string> http_response::header(std::string_view name) const {
  for (const auto& [key, value] : headers) {
    if (key == name) return value;
  }
  return std::nullopt;
}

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
    : server_(std::move(server)),
      origin_(origin_of(server_.url)),
      handle_(curl_easy_init(), curl_easy_cleanup) {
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
    url = resolved_url(url, *location);
    response = perform(request, url, {.headers = std::move(response.headers)});
  }
  return response;
}

http_response http_client::perform(const http_request& request, const std::string& url,
                                   http_response carried) {
  const auto origin = origin_of(url);
  if (origin.empty()) fail(errc::invalid_request, printable(url) + " is not an HTTP URL");

  auto* handle = handle_.get();
  curl_exchange exchange{.handle = handle, .request = request, .response = std::move(carried)};
  std::array<char, CURL_ERROR_SIZE> reason{};
  curl_easy_reset(handle);
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, reason.data());
  // A proxy from the environment cannot reach this machine's server, and must not see its key.
  const bool is_local_server = origin == origin_ && !server_.key_dir.empty();
  if (is_local_server || is_loopback_origin(origin)) curl_easy_setopt(handle, CURLOPT_PROXY, "");
  set_transport(exchange, server_.ca_file);
  set_method_and_body(exchange);
  if (origin == origin_ && !server_.pinned_key.empty()) accept_only_key(handle, server_.pinned_key);

  // An empty value removes a header that libcurl would add.
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  bool typed = false;
  for (const auto& line : request.headers) {
    curl_slist_append(headers.get(), line.c_str());
    typed = typed || line.starts_with("Content-Type:");
  }
  if (!typed) curl_slist_append(headers.get(), "Content-Type:");
  if (!server_.key.empty() && origin == origin_) {
    expect_key_is_safe(server_);
    curl_slist_append(headers.get(), ("Authorization: Bearer " + server_.key).c_str());
  }
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());

  const auto outcome = curl_easy_perform(handle);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, nullptr);
  // After a broken upload, libcurl 8.14 tries to rewind every later request on the same handle.
  if (outcome != CURLE_OK) handle_.reset(curl_easy_init());
  if (exchange.response.status != 0) *server_.reached = true;
  if (exchange.thrown) std::rethrow_exception(exchange.thrown);
  if (outcome == CURLE_OK && !exchange.answered) fail_transport(CURLE_GOT_NOTHING, origin, "");
  // A server may refuse and close while the body is still being sent.
  if (outcome != CURLE_OK && (!exchange.answered || exchange.response.status < 400)) {
    fail_transport(outcome, origin, reason.data());
  }
  return std::move(exchange.response);
}

http_response http_client::fetch(const http_request& request) {
  auto response = send(request);
  if (!response.ok()) throw failure(response.problem());
  return response;
}

}  // namespace berth::cli
