#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "messages/principal.hpp"

namespace berth {

/// The furthest that a grant or a link may expire from now.
inline constexpr duration longest_grant = std::chrono::days{7};
inline constexpr duration longest_link = std::chrono::days{7};
/// How long an expired grant can still resume the uploads that it began.
inline constexpr duration grant_resume_time = std::chrono::days{7};

/// What a grant or a link says, once its signature has been checked.
struct signed_claims {
  principal who;
  /// The API key that minted it. Revoking that key ends it too. Empty if it was minted with a JWT.
  std::string key_id;
};

struct minted_grant {
  std::string id;
  std::string token;
};

/// Makes and reads grants and download links. They are stored nowhere, hold on every node that
/// has the secret, and need no escaping in a URL. No call blocks.
class signer {
 public:
  explicit signer(std::string secret) : secret_(std::move(secret)) {}

  /// Mints a grant with a new id. Throws `forbidden` unless `minter` has `share` and `upload` in
  /// `tenant` and may act for `owner`. Throws `invalid_request` for terms that are out of bounds.
  minted_grant mint_grant(const principal& minter, const std::string& tenant, const grant& terms,
                          timestamp now, const std::string& owner = {}) const;

  /// A credential that reads one upload. Throws `forbidden` unless `minter` has `share` and `read`
  /// in the upload's tenant, and `invalid_request` for an expiry out of bounds.
  std::string mint_link(const principal& minter, const upload& row, timestamp expires_at,
                        timestamp now) const;

  /// Whether a credential has the form of a grant or a link.
  static bool is_signed(std::string_view credential);

  /// Checks a grant's or link's signature and expiry, and returns its claims. Throws
  /// `unauthenticated`.
  signed_claims open(std::string_view credential, timestamp now) const;

 private:
  std::string seal(std::string_view prefix, const std::string& claims) const;

  std::string secret_;
};

}  // namespace berth
