#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>

#include "actors/ports.hpp"
#include "io/access/expiring_cache.hpp"
#include "io/access/jwt.hpp"
#include "io/access/signer.hpp"
#include "persistence/metadata/accounts.hpp"

namespace berth {

/// How long a node goes on trusting a key that it has looked up.
inline constexpr duration key_cache_time = std::chrono::seconds{1};

struct access_options {
  bool allow_anonymous = false;
  /// What a request without a credential may do.
  std::vector<std::string> anonymous_scopes{"upload", "read"};
  /// A `pre-create` hook may check the application's own tokens. So if anonymous callers are
  /// allowed and JWTs are not, a credential that berth did not make is treated as anonymous.
  bool hooks_judge_credentials = false;
  jwt_options jwt;
  /// The clock to use. If it is null, the system's clock is used.
  std::function<timestamp()> now;
};

/// Checks every kind of credential: API keys, grants, links, JWTs, and none at all.
class credential_checker final : public authenticator {
 public:
  /// Blocks to read the signing secret.
  credential_checker(const accounts& store, access_options options);

  std::optional<principal> recognize(const std::string& credential) override;
  principal look_up(const std::string& credential) override;

  const signer& mint() const { return signer_; }
  /// Makes a revocation hold on this node at once. Other nodes follow within `key_cache_time`.
  void forget_keys();
  /// How often that has been called.
  std::uint64_t revocations() const { return revocations_; }

 private:
  principal anonymous() const;
  principal look_up_key(const std::string& credential);
  principal look_up_signed(const std::string& credential);
  principal look_up_jwt(const std::string& credential);
  std::optional<principal> find_cached(const std::string& name);
  principal query_and_cache(const std::string& name, const std::function<principal()>& query);

  accounts store_;
  bool allow_anonymous_;
  std::uint8_t anonymous_scopes_;
  bool ignores_foreign_;
  std::function<timestamp()> now_;
  signer signer_;
  std::optional<jwt_verifier> jwts_;

  std::mutex mutex_;
  /// The checked credentials by their SHA-256, and the keys behind grants and links by their id.
  expiring_cache<principal> cache_{16'384};
  std::atomic<std::uint64_t> revocations_ = 0;
};

}  // namespace berth
