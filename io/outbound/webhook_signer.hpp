#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"
#include "base/time.hpp"

namespace berth {

/// Makes the headers of the Standard Webhooks specification.
class webhook_signer {
 public:
  /// `secret` is `whsec_` and the base64 of at least 24 bytes. Throws
  /// `invalid_request` otherwise.
  explicit webhook_signer(std::string_view secret);

  header_list headers(const std::string& id, timestamp now, std::string_view body) const;

 private:
  std::string key_;
};

}  // namespace berth
