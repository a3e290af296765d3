#pragma once

#include <string>
#include <vector>

#include "messages/ids.hpp"

namespace berth::sql {

/// A `postgres://` URL, which may hold a password.
class postgres_url {
 public:
  /// Throws `invalid_request` if it is unclear where the password ends.
  postgres_url(const std::string& url, duration timeout);

  /// Returns the URL, with berth's defaults added for the parameters that it does not set.
  const std::string& text() const { return text_; }
  /// A message of libpq's on one line, without the password.
  std::string redact(std::string message) const;

 private:
  std::string text_;
  std::vector<std::string> passwords_;
};

}  // namespace berth::sql
