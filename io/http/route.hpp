#pragma once

// How the management API, the console and the health checks are mounted beside the uploads.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "messages/principal.hpp"

namespace berth::http {

using header_list = std::vector<std::pair<std::string, std::string>>;

/// Returns the first header of this name, in any letter case.
std::optional<std::string_view> find_header(const header_list& headers, std::string_view name);

/// A request to a route, with its whole body.
struct request {
  /// A HEAD arrives as `GET`, and the server leaves out the body of the answer.
  std::string method;
  /// Percent-decoded, and including the route's own path.
  std::string path;
  /// The decoded parameters, in order.
  header_list query;
  header_list headers;
  std::string body;
  /// Its credential comes from the `Authorization` header, and never from the query.
  caller from;
  /// What clients put before `path`, such as `https://example.com/prefix`. No closing slash.
  std::string base_url;
  /// What clients put before an upload's id, such as `https://example.com/prefix/files/`.
  std::string uploads_url;
  std::string id;

  std::optional<std::string_view> header(std::string_view name) const {
    return find_header(headers, name);
  }
  std::optional<std::string_view> parameter(std::string_view name) const;
};

/// The server adds `Content-Length`, `Date`, `X-Request-ID`, `X-Content-Type-Options` and the CORS
/// headers, and drops any header whose name or value could break the message.
struct response {
  unsigned status = 200;
  std::string content_type;
  header_list headers;
  std::string body;
  /// For the log: the upload that this is about, and the error behind a problem document.
  upload_id upload;
  std::optional<error> cause;
};

/// Call it once, from any thread. If every copy is dropped uncalled, the client gets a 500.
using responder = std::function<void(response)>;

struct route {
  /// `/api/` matches `/api` and every path below it. `/metrics` matches only itself.
  std::string path;
  /// Runs on a connection's thread, and must not block. A `failure` that it throws is answered
  /// with its problem document.
  std::function<void(request, responder)> handle;
  /// A larger body is refused with 413.
  std::size_t max_body_bytes = std::size_t{64} << 10;
};

/// A route that refuses every method but GET and HEAD.
route read_only_route(std::string path,
                      std::function<void(const request&, const responder&)> handle);

}  // namespace berth::http
