#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>

namespace slow_disk {

/// A device of limited speed, which serves transfers in their order of arrival. Any thread may use
/// it.
class throttle {
 public:
  using clock = std::chrono::steady_clock;

  /// Zero removes the limit.
  void set_rate(unsigned mib_per_s);

  /// Queues a transfer, and returns the time at which it ends. Idle time earns no credit.
  clock::time_point book(std::size_t bytes);

 private:
  std::mutex mutex_;
  unsigned mib_per_s_ = 0;
  clock::time_point busy_until_;
};

}  // namespace slow_disk
