#pragma once

// Coroutines for the simulated clients. The scheduler decides when each one resumes.

#include <coroutine>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include "base/result.hpp"
#include "tests/support/seeded_scheduler.hpp"

namespace berth::testing {

/// A coroutine that runs from its call to its first wait. Another script may await its end.
class [[nodiscard]] script {
 public:
  struct promise_type {
    struct hand_back : std::suspend_always {
      std::coroutine_handle<> await_suspend(
          std::coroutine_handle<promise_type> ended) const noexcept {
        return ended.promise().waiting;
      }
    };

    script get_return_object() {
      return script(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    std::suspend_never initial_suspend() { return {}; }
    hand_back final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }

    std::coroutine_handle<> waiting = std::noop_coroutine();
  };

  script(script&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  ~script() {
    if (frame_) frame_.destroy();
  }

  bool await_ready() const { return frame_.done(); }
  void await_suspend(std::coroutine_handle<> waiting) { frame_.promise().waiting = waiting; }
  void await_resume() const {}

 private:
  explicit script(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

struct nap : std::suspend_always {
  nap(seeded_scheduler& scheduler, duration time) : scheduler(scheduler), time(time) {}
  void await_suspend(std::coroutine_handle<> waiting) const {
    scheduler.post(process_id::none, waiting, time);
  }

  seeded_scheduler& scheduler;
  duration time;
};

/// The answer to a request that has been sent. It need not be awaited at once, or at all.
template <class Answer>
class awaited {
 public:
  void deliver(Answer answer) const {
    state_->answer = std::move(answer);
    if (state_->waiting) state_->waiting.resume();
  }

  bool await_ready() const { return state_->answer.has_value(); }
  void await_suspend(std::coroutine_handle<> waiting) const { state_->waiting = waiting; }
  Answer await_resume() const { return state_->answer.value_or(Answer{}); }

 private:
  struct state {
    std::optional<Answer> answer;
    std::coroutine_handle<> waiting;
  };
  std::shared_ptr<state> state_ = std::make_shared<state>();
};

}  // namespace berth::testing
