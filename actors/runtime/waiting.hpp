#pragma once

// Ways for the coroutines of one actor to wait for each other.

#include <list>

#include "actors/runtime/actor_state.hpp"

namespace berth {

/// Coroutines that wait until they are woken, in the order in which they came.
class async_condition {
 public:
  explicit async_condition(actor_state& actor) : actor_(actor) {}

  auto wait() {
    struct awaiter : std::suspend_always {
      async_condition& room;
      void await_suspend(std::coroutine_handle<> waiter) { room.waiters_.push_back(waiter); }
    };
    return awaiter{{}, *this};
  }

  bool empty() const { return waiters_.empty(); }

  void wake_one() {
    const std::coroutine_handle<> first = waiters_.front();
    waiters_.pop_front();
    actor_.wake(first);
  }

  void wake_all() {
    for (std::size_t count = waiters_.size(); count > 0 && !empty(); --count) wake_one();
  }

 private:
  actor_state& actor_;
  std::list<std::coroutine_handle<>> waiters_;
};

/// Lets coroutines through one at a time: `const auto lock = co_await mutex.lock();`
class async_mutex {
  struct leave {
    void operator()(async_mutex* owner) const {
      owner->taken_ = !owner->queue_.empty();
      if (owner->taken_) owner->queue_.wake_one();
    }
  };

 public:
  using turn = std::unique_ptr<async_mutex, leave>;

  explicit async_mutex(actor_state& actor) : queue_(actor) {}

  task<turn> lock() {
    if (std::exchange(taken_, true)) co_await queue_.wait();
    co_return turn(this);
  }

  bool is_locked() const { return taken_; }

 private:
  async_condition queue_;
  bool taken_ = false;
};

}  // namespace berth
