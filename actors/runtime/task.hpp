#pragma once

#include <coroutine>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include "base/result.hpp"

namespace berth {

template <class T>
struct task_value {
  std::optional<T> value;
  void return_value(T given) { value.emplace(std::move(given)); }
  T take() { return std::move(*value); }
};

template <>
struct task_value<void> {
  void return_void() {}
  void take() {}
};

/// A coroutine of an actor. It starts when it is awaited, and gives its value or throws.
template <class T = void>
class [[nodiscard]] task {
 public:
  struct promise_type : task_value<T> {
    std::coroutine_handle<> parent = std::noop_coroutine();
    std::exception_ptr thrown;

    struct resume_parent : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().parent;
      }
    };
    task get_return_object() {
      return task(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    std::suspend_always initial_suspend() { return {}; }
    resume_parent final_suspend() noexcept { return {}; }
    void unhandled_exception() { thrown = std::current_exception(); }
  };

  task() = default;
  task(task&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  task& operator=(task&& other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~task() {
    if (frame_) frame_.destroy();
  }

  std::coroutine_handle<> frame() const { return frame_; }

  bool await_ready() const { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> parent) {
    frame_.promise().parent = parent;
    return frame_;
  }
  T await_resume() {
    if (frame_.promise().thrown) std::rethrow_exception(frame_.promise().thrown);
    return frame_.promise().take();
  }

 private:
  explicit task(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

/// The answer to work that is already under way. Awaiting it, once, gives the value or throws.
template <class T>
class [[nodiscard]] pending {
 public:
  struct slot {
    result<T> outcome;
    bool filled = false;
    std::coroutine_handle<> waiter;
  };

  explicit pending(std::shared_ptr<slot> shared) : slot_(std::move(shared)) {}

  bool await_ready() const { return slot_->filled; }
  void await_suspend(std::coroutine_handle<> waiter) { slot_->waiter = waiter; }
  T await_resume() { return std::move(slot_->outcome).value(); }

 private:
  std::shared_ptr<slot> slot_;
};

/// `co_await attempt(work)` gives a `result` where `co_await work` would throw a `failure`.
template <class Awaitable>
struct [[nodiscard]] attempt {
  explicit attempt(Awaitable given) : work(std::move(given)) {}

  bool await_ready() const { return work.await_ready(); }
  auto await_suspend(std::coroutine_handle<> waiter) { return work.await_suspend(waiter); }
  auto await_resume() {
    return catch_failure([this] { return work.await_resume(); });
  }

  Awaitable work;
};

}  // namespace berth
