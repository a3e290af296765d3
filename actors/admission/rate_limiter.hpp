#pragma once

#include <algorithm>
#include <string>
#include <unordered_map>

#include "messages/ids.hpp"

namespace berth {

/// Keeps a token bucket for each name. A full bucket holds the tokens of one second.
class rate_limiter {
 public:
  /// Takes one token if there is one. A rate of zero is no limit.
  bool allow(const std::string& name, std::uint32_t per_second, instant now) {
    if (per_second == 0) return true;
    // A bucket that was left alone for a second is full, like one that does not exist.
    if (now - swept_at_ >= second) {
      std::erase_if(buckets_,
                    [&](const auto& entry) { return now - entry.second.filled_at >= second; });
      swept_at_ = now;
    }
    const auto capacity = static_cast<double>(per_second);
    bucket& own = buckets_.try_emplace(name, bucket{capacity, now}).first->second;
    const std::chrono::duration<double> elapsed = std::max(now - own.filled_at, duration{});
    own = {std::min(capacity, own.tokens + (elapsed.count() * capacity)), now};
    if (own.tokens < 1) return false;
    own.tokens -= 1;
    return true;
  }

 private:
  static constexpr duration second{1000};
  struct bucket {
    double tokens;
    instant filled_at;
  };

  std::unordered_map<std::string, bucket> buckets_;
  instant swept_at_{};
};

}  // namespace berth
