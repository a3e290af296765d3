#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "io/cli/transfer/progress_bar.hpp"
#include "messages/error.hpp"
#include "messages/ids.hpp"

namespace berth::cli {

/// Whether the same step is worth repeating.
bool may_pass(errc code);

/// Whether a later run may go on with an upload that failed so, once its cause is mended.
bool is_resumable_after(errc code);

/// Whether the upload has all its bytes, and may yet become READY.
bool awaits_verdict(errc code);

/// Decides whether one transfer tries again, and waits before it does.
class patience {
 public:
  /// It gives up after `limit` without progress. `subject` names the transfer in notes.
  patience(duration limit, progress_bar& progress, std::string subject)
      : limit_(limit), progress_(progress), subject_(std::move(subject)) {}

  void made_progress() { failing_since_.reset(); }

  /// Returns if the step is worth repeating, and otherwise throws the cause. A server that has
  /// never `answered` is more likely a wrong address than an outage, and is not waited for.
  void endure(const error& cause, bool answered);

 private:
  duration limit_;
  progress_bar& progress_;
  std::string subject_;
  std::optional<std::chrono::steady_clock::time_point> failing_since_;
  duration pause_{};
};

}  // namespace berth::cli
