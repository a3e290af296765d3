#pragma once

#include <algorithm>
#include <chrono>

#include "base/time.hpp"

namespace berth {

/// One time limit for many waits.
class time_limit {
 public:
  explicit time_limit(duration allowed) : end_(std::chrono::steady_clock::now() + allowed) {}

  /// Returns the milliseconds that are left, or zero once the time is up.
  int left_ms() const {
    const auto left = std::chrono::ceil<duration>(end_ - std::chrono::steady_clock::now());
    return static_cast<int>(std::clamp<duration::rep>(left.count(), 0, INT32_MAX));
  }

 private:
  std::chrono::steady_clock::time_point end_;
};

}  // namespace berth
