#include "persistence/content/object/retry.hpp"

#include <random>
#include <thread>

#include "base/error.hpp"

namespace berth::object {

void with_retries(duration time_limit, const std::function<void(bool& may_retry)>& attempt) {
  constexpr int max_attempts = 5;
  const auto began = std::chrono::steady_clock::now();
  for (int count = 1;; ++count) {
    bool may_retry = false;
    try {
      return attempt(may_retry);
    } catch (const failure&) {
      const bool overdue = count > 1 && std::chrono::steady_clock::now() - began > time_limit;
      if (!may_retry || count == max_attempts || overdue) throw;
    }
    // The first pause takes between 50 and 100 ms, and each further one twice as long.
    const int least_ms = 25 << count;
    std::random_device entropy;
    std::this_thread::sleep_for(
        duration{std::uniform_int_distribution(least_ms, 2 * least_ms)(entropy)});
  }
}

}  // namespace berth::object
