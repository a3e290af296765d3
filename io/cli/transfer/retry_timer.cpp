#include "io/cli/transfer/retry_timer.hpp"

#include <algorithm>
#include <thread>

#include "io/cli/exit_code.hpp"

namespace berth::cli {
namespace {

constexpr duration first_retry_pause{50};
constexpr duration longest_retry_pause{2000};

bool is_transient(errc code) {
  return exit_code_of(code) == exit_unavailable || code == errc::offset_mismatch ||
         code == errc::stale_token || code == errc::lease_held;
}

}  // namespace

bool is_resumable_after(errc code) {
  return is_transient(code) || exit_code_of(code) == exit_denied || code == errc::no_space;
}

void give_up_stream(error cause, bool is_at_end, const std::string& url,
                    const std::function<void()>& discard) {
  if (is_at_end && is_transient(cause.code))
    cause.message += " (it may yet become READY at " + url + ")";
  else
    discard();
  throw failure(std::move(cause));
}

void retry_timer::wait_or_throw(const error& cause, bool answered) {
  if (!answered || !is_transient(cause.code)) throw failure(cause);
  const auto now = std::chrono::steady_clock::now();
  const bool first = !failing_since_;
  if (first) {
    failing_since_ = now;
    pause_ = first_retry_pause;
  }
  if (now - *failing_since_ >= limit_) throw failure(cause);
  if (first && cause.code != errc::rate_limited) {
    progress_.note(subject_ + ": " + cause.message + " (trying again)");
  }
  std::this_thread::sleep_for(pause_);
  pause_ = std::min(pause_ * 2, longest_retry_pause);
}

}  // namespace berth::cli
