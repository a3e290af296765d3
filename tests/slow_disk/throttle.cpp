#include "throttle.hpp"

#include <algorithm>

namespace slow_disk {

void throttle::set_rate(unsigned mib_per_s) {
  const std::lock_guard lock(mutex_);
  mib_per_s_ = mib_per_s;
}

throttle::clock::time_point throttle::book(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (mib_per_s_ == 0) return {};
  const std::chrono::duration<double> time(static_cast<double>(bytes) / (1 << 20) / mib_per_s_);
  busy_until_ = std::max(busy_until_, clock::now()) + std::chrono::round<clock::duration>(time);
  return busy_until_;
}

}  // namespace slow_disk
