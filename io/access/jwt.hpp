#pragma once

#include <functional>
#include <memory>
#include <string>

#include "messages/principal.hpp"

namespace berth {

struct jwt_options {
  std::string issuer;
  std::string audience;
  /// The shared secret for HS256. It has at least 32 bytes, or is empty.
  std::string secret;
  /// For RS256 and ES256: gives the provider's JWKS, or throws `failure`. Blocks. May be null.
  std::function<std::string()> fetch_keys;
  std::string tenant_claim = "tenant";
  /// Empty if every token reaches all uploads of its tenant.
  std::string owner_claim = "sub";
  std::string scope_claim = "scope";

  bool enabled() const { return !secret.empty() || fetch_keys; }
};

struct verified_jwt {
  principal who;
  /// The result may be cached until this time.
  timestamp good_until{};
};

class key_set;

/// Checks the tokens of one identity provider. Calls may come from any thread.
class jwt_verifier {
 public:
  /// Throws `invalid_request` for options that would accept too much.
  explicit jwt_verifier(jwt_options options);
  ~jwt_verifier();

  /// Checks a JWT, and returns its principal. May block to fetch keys. Throws `unauthenticated`, or
  /// `unavailable` if there are no keys.
  verified_jwt verify(const std::string& token, timestamp now);

 private:
  jwt_options options_;
  std::unique_ptr<key_set> keys_;
};

}  // namespace berth
