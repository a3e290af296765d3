#pragma once

#include "actors/runtime/waiting.hpp"
#include "actors/session/finisher.hpp"

namespace berth {

/// The part of a session that runs the finisher, and lets requests wait for its outcome. The
/// finisher outlives the request that started it.
class completion {
 public:
  struct finisher_run {
    finisher steps;
    std::optional<result<snapshot>> outcome;
  };

  /// `row` is the session's latest view of the upload, which this keeps up to date. `on_end` is
  /// called when a finisher has ended.
  completion(store_actor& session, snapshot& row, std::function<void()> on_end)
      : session_(session), row_(row), on_end_(std::move(on_end)), state_changed_(session) {}

  /// Starts the finisher. `whole` is the source, if the last writer left one ready to verify.
  void start(std::shared_ptr<lease> held, std::optional<source> whole = {});
  /// Returns the latest run of the finisher, or null before the first `start`.
  const std::shared_ptr<finisher_run>& latest() const { return run_; }
  bool is_running() const { return run_ && !run_->outcome; }
  /// The finisher is running, or it failed after the approval and recovery has yet to decide (C8).
  bool is_undecided() const { return is_running() || ambiguous_; }

  /// Waits until the upload has stopped finishing, or is a concatenation that lacks parts. This
  /// only watches a finisher, here or on another node. At `until` it throws `verifying` or
  /// `ambiguous_completion`.
  task<snapshot> await_outcome(instant until);
  /// Like `await_outcome`, but also throws if the upload has ended or is in conflict.
  task<snapshot> await_success(instant until);
  task<> await_finisher();
  task<bool> lacks_parts();

  /// Renews the finisher's lease, and wakes the waiting requests so that they check the row again.
  void on_tick();

 private:
  task<> finish(std::shared_ptr<finisher_run> run);

  store_actor& session_;
  snapshot& row_;
  std::function<void()> on_end_;
  async_condition state_changed_;
  std::shared_ptr<finisher_run> run_;
  bool ambiguous_ = false;
};

}  // namespace berth
