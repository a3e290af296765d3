#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "messages/ids.hpp"

struct _cjose_jwk_int;

namespace berth {

/// The provider's keys are fetched again after `keys_fresh_for`. If that keeps failing, they stop
/// being accepted after `keys_usable_for`.
inline constexpr duration keys_fresh_for = std::chrono::minutes{5};
inline constexpr duration keys_usable_for = std::chrono::hours{1};
/// The least time between two fetches, whatever tokens arrive.
inline constexpr duration keys_fetch_pause = std::chrono::seconds{5};

/// A key, and the only algorithm that it may verify.
struct signing_key {
  std::string id;
  std::string algorithm;
  std::shared_ptr<const _cjose_jwk_int> key;
};

/// The keys of one identity provider: a shared secret, a JWKS that rotates, or both.
class key_set {
 public:
  key_set(const std::string& secret, std::function<std::string()> fetch);

  /// The keys that may have signed a token with this header. May block. Throws `unavailable` if
  /// the provider would have to be asked, and does not answer.
  std::vector<signing_key> candidates(const std::string& algorithm, const std::string& id,
                                      timestamp now);

 private:
  std::vector<signing_key> published(const std::string& algorithm, const std::string& id,
                                     timestamp now, duration oldest);
  void refresh(timestamp now);

  std::vector<signing_key> shared_;
  std::function<std::string()> fetch_;

  std::timed_mutex fetching_;
  std::optional<timestamp> attempted_at_;
  std::string last_error_;

  std::mutex reading_;
  std::vector<signing_key> published_;
  timestamp fetched_at_{};
};

}  // namespace berth
