#pragma once

#include "base/curl.hpp"
#include "base/error.hpp"
#include "io/cli/target.hpp"

namespace berth::cli {

struct http_response {
  long status = 0;
  /// Names are in lower case.
  header_list headers;
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }
  /// Returns the value of a header. `name` is in lower case.
  std::optional<std::string> header(std::string_view name) const {
    return find_header(headers, name);
  }
  /// What a failed response means, from its problem document or else its status.
  error problem() const;
};

struct http_request {
  std::string method = "GET";
  /// Absolute, or a path below the server's root such as `/api/v1/uploads`.
  std::string url;
  /// Whole lines, such as `Content-Type: application/json`.
  std::vector<std::string> headers;
  std::string body;

  /// In place of `body`: fills the buffer with the next of `source_length` bytes, and says how
  /// many.
  std::function<std::size_t(std::span<char>)> source;
  std::uint64_t source_length = 0;
  /// Takes the body of a successful response piece by piece, in place of `http_response::body`.
  std::function<void(const http_response&, std::string_view)> sink;
};

/// Blocking requests over one reused connection, for one thread at a time. The key goes to the
/// server's own origin and nowhere else.
class http_client {
 public:
  explicit http_client(server_access server);

  const server_access& server() const { return server_; }

  bool has_reached_server() const { return *server_.reached; }

  /// Gives any response, following the redirects of a GET. Throws `unavailable` if there is none,
  /// and what `source` or `sink` throw.
  http_response send(const http_request& request);
  /// Like `send`, but throws the response's `problem()` unless it is a success.
  http_response fetch(const http_request& request);

 private:
  http_response perform(const http_request& request, const std::string& url,
                        const header_list& carried);

  server_access server_;
  std::string origin_;
  std::unique_ptr<curl::pool> connections_ = std::make_unique<curl::pool>();
};

}  // namespace berth::cli
