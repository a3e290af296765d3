#pragma once

// Boost 1.81's awaitable.hpp needs <utility> before it.
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>

namespace berth::http {

using boost::asio::awaitable;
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

  /// Suspends the coroutine until something wakes it, or until `limit`.
  awaitable<void> pause(deadline limit = deadline::max()) {
    limit_ = limit;
    return boost::asio::async_initiate<const boost::asio::use_awaitable_t<>&, void()>(
        [this](continuation rest) { paused_.emplace(std::move(rest)); },
        boost::asio::use_awaitable);
  }

  /// Resumes the coroutine if it is paused. Only the coroutine's own thread may call this.
  void wake() {
    if (paused_) (*std::exchange(paused_, std::nullopt))();
  }

  /// Runs `update` on the coroutine's thread, and wakes the coroutine if `update` returns true.
  /// Any thread may call this.
  void notify(std::function<bool()> update) {
    boost::asio::post(thread_, [self = shared_from_this(), update = std::move(update)] {
      if (update()) self->wake();
    });
  }

  /// Runs `start`, which must call back exactly once, on any thread, and waits for that value.
  template <class Value, class Start>
  awaitable<Value> wait_for(Start start) {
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
  void destroy_paused_coroutine() { paused_.reset(); }

 private:
  using continuation =
      boost::asio::async_result<boost::asio::use_awaitable_t<>, void()>::handler_type;

  boost::asio::io_context::executor_type thread_;
  deadline limit_;
  std::optional<continuation> paused_;
};

}  // namespace berth::http
