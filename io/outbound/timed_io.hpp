#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/time.hpp"

namespace berth {

/// Owns a socket or one end of a pipe.
class owned_fd {
 public:
  explicit owned_fd(int descriptor = -1) : descriptor_(descriptor) {}
  owned_fd(owned_fd&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  owned_fd& operator=(owned_fd&&) = delete;
  ~owned_fd() { close(); }

  /// Negative once it is closed, which `poll` ignores.
  int get() const { return descriptor_; }
  void close() {
    if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  }

 private:
  int descriptor_;
};

/// One time limit for many waits.
class time_limit {
 public:
  explicit time_limit(duration allowed) : end_(std::chrono::steady_clock::now() + allowed) {}

  /// Zero once the time is up.
  int left_ms() const {
    const auto left = std::chrono::ceil<duration>(end_ - std::chrono::steady_clock::now());
    return static_cast<int>(std::clamp<duration::rep>(left.count(), 0, INT32_MAX));
  }

 private:
  std::chrono::steady_clock::time_point end_;
};

}  // namespace berth
