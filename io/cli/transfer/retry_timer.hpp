#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "io/cli/transfer/progress_bar.hpp"
#include "messages/ids.hpp"

namespace berth::cli {

/// Whether a later run may go on with an upload that failed with this code, once the cause is
/// fixed.
bool is_resumable_after(errc code);

/// Cancels a failed upload of piped input, which no later run can resume, and throws `cause`. If
/// the server may have all the bytes and still be checking them, the upload stays and the error
/// gives its URL.
[[noreturn]] void give_up_stream(error cause, bool is_at_end, const std::string& url,
                                 const std::function<void()>& discard);

/// Decides whether one transfer tries again, and waits before it does.
class retry_timer {
 public:
  /// It gives up after `limit` without progress. `subject` names the transfer in notes.
  retry_timer(duration limit, progress_bar& progress, std::string subject)
      : limit_(limit), progress_(progress), subject_(std::move(subject)) {}

  void made_progress() { failing_since_.reset(); }

  /// Pauses if the step is worth repeating, and otherwise throws the cause. A server that has
  /// never `answered` is more likely a wrong address than an outage, and is not waited for.
  void wait_or_throw(const error& cause, bool answered);

 private:
  duration limit_;
  progress_bar& progress_;
  std::string subject_;
  std::optional<std::chrono::steady_clock::time_point> failing_since_;
  duration pause_{};
};

}  // namespace berth::cli
