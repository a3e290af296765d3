#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <chrono>
#include <memory>
#include <optional>

#include "actors/runtime/task.hpp"

namespace berth::http {

using deadline = std::chrono::steady_clock::time_point;

inline deadline deadline_in(std::chrono::milliseconds time) {
  return std::chrono::steady_clock::now() + time;
}

inline bool has_passed(deadline limit) {
  return std::chrono::steady_clock::now() >= limit;
}

/// The one place where the coroutine of a request waits.
///
/// Anything may end the wait: the socket, an actor's answer, the deadline or a shutdown. So every
/// wait stands in a loop that tests its own condition, and nothing is ever cancelled. A deadline is
/// a plain value that the server checks a few times a second.
class waiter : public std::enable_shared_from_this<waiter> {
 public:
  explicit waiter(boost::asio::io_context::executor_type thread) : thread_(std::move(thread)) {}

  /// What `pause` returns. It needs no frame of its own.
  struct [[nodiscard]] suspension : std::suspend_always {
    waiter& owner;
    void await_suspend(std::coroutine_handle<> rest) { owner.paused_ = rest; }
  };

  /// Runs the coroutine until it first pauses, and owns it from then on. It must not throw.
  void start(task<> work) {
    coroutine_ = std::move(work);
    coroutine_.frame().resume();
  }

  /// Suspends the coroutine until something wakes it, or until `limit`.
  suspension pause(deadline limit = deadline::max()) {
    limit_ = limit;
    return {{}, *this};
  }

  /// Resumes the coroutine if it is paused. Only the coroutine's own thread may call this.
  void wake() {
    if (paused_) std::exchange(paused_, nullptr).resume();
  }

  /// Runs `update` on the coroutine's thread, and wakes the coroutine if `update` returns true.
  /// Any thread may call this.
  template <class Update>
  void notify(Update update) {
    boost::asio::post(thread_, [self = shared_from_this(), update = std::move(update)] mutable {
      if (update()) self->wake();
    });
  }

  /// Runs `start`, which must call back exactly once, on any thread, and waits for that value.
  template <class Value, class Start>
  task<Value> wait_for(Start start) {
    std::optional<Value> slot;
    start([self = shared_from_this(), &slot](Value value) {
      self->notify([&slot, value = std::move(value)]() mutable {
        slot = std::move(value);
        return true;
      });
    });
    while (!slot) co_await pause();
    co_return std::move(*slot);
  }

  bool is_overdue(deadline now) const { return paused_ && limit_ <= now; }
  /// The coroutine must be paused or finished.
  void destroy_coroutine() {
    paused_ = nullptr;
    coroutine_ = {};
  }

 private:
  boost::asio::io_context::executor_type thread_;
  deadline limit_;
  task<> coroutine_;
  std::coroutine_handle<> paused_;
};

}  // namespace berth::http
