#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/http/request_parser.hpp"

namespace berth::http {

/// Which web pages may talk to this server.
class origin_policy {
 public:
  /// Throws a `failure` that names a bad origin.
  explicit origin_policy(const std::vector<std::string>& allowed);

  bool allows_all() const { return allows_all_; }
  bool allows(std::string_view origin) const;

  /// Appends the header lines for a request from an origin that is allowed. Cookies are allowed
  /// only to origins that are listed.
  void append_headers(std::string& text, std::string_view origin) const;

 private:
  std::vector<std::string> patterns_;
  bool allows_all_;
};

bool is_preflight(const request_head& head);
response preflight_answer(const request_head& head);

}  // namespace berth::http
