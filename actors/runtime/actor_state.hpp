#pragma once

#include <caf/actor_system.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <list>
#include <optional>
#include <vector>

#include <boost/core/noncopyable.hpp>
#include "actors/runtime/reply.hpp"
#include "actors/runtime/task.hpp"

namespace berth {

/// The base of each actor's state. It lets the actor's methods be coroutines. They run only inside
/// the actor's own message handling, one at a time, and are destroyed when the actor exits.
class actor_state : boost::noncopyable {
 public:
  explicit actor_state(caf::scheduled_actor& self) : self_(self) {}

  caf::scheduled_actor& self() { return self_; }

  /// Runs a task beside the others. An exception that leaves it crashes the actor.
  void start(task<> work);
  /// Starts a task whose result is awaited later.
  template <class T>
  pending<or_done<T>> launch(task<T> work) {
    auto slot = std::make_shared<typename pending<or_done<T>>::slot>();
    start(fill_from(slot, std::move(work)));
    return pending<or_done<T>>(slot);
  }
  /// Resumes a coroutine once the running one has suspended.
  void wake(std::coroutine_handle<> waiter);
  /// Destroys all tasks. Called at exit, while the derived state still exists.
  void abandon_tasks();

  template <class Handle, class Request>
  auto ask(const Handle& receiver, Request request) {
    using value = typename answer_to<Handle, Request>::value_type;
    auto slot = std::make_shared<typename pending<value>::slot>();
    send_request<value>(receiver, std::move(request), [this, slot](result<value> answer) {
      slot->outcome = std::move(answer);
      mark_filled(*slot);
    });
    return pending<value>(slot);
  }

  /// Has a worker run blocking work. The work may outlive this actor, so it must capture by value.
  template <class Job, class... Arguments, class Handle, class Work>
  auto ask_to_run(const Handle& worker, const std::string& tenant, Work work) {
    using returned = std::invoke_result_t<Work, Arguments...>;
    auto slot = std::make_shared<typename pending<or_done<returned>>::slot>();
    Job job{[slot, work = std::move(work)](Arguments... arguments) {
              if constexpr (std::is_void_v<returned>) {
                work(arguments...);
                slot->outcome = done{};
              } else {
                slot->outcome = work(arguments...);
              }
            },
            tenant};
    send_request<done>(worker, std::move(job), [this, slot](const result<>& answer) {
      if (!answer) slot->outcome = answer.error();
      mark_filled(*slot);
    });
    return pending<or_done<returned>>(slot);
  }

  /// Answers the request that is being handled with the result of a task.
  template <class T>
  answered_later<or_done<T>> answer_with(task<T> work) {
    start(deliver_from(reply<or_done<T>>(self_), std::move(work)));
    return {};
  }

 protected:
  ~actor_state() = default;

 private:
  template <class Value, class Handle, class Request, class Callback>
  void send_request(const Handle& receiver, Request request, Callback then) {
    caf::behavior handle{[then](result<Value>& answer) { then(std::move(answer)); },
                         [then](caf::error&) { then(unanswered()); }};
    tell(receiver, std::move(request), caf_internals::expect_answer(self_, std::move(handle)));
  }

  template <class Slot>
  void mark_filled(Slot& slot) {
    slot.filled = true;
    if (slot.waiter) wake(slot.waiter);
  }

  template <class Slot, class T>
  task<> fill_from(std::shared_ptr<Slot> slot, task<T> work) {
    slot->outcome = co_await attempt(std::move(work));
    mark_filled(*slot);
  }

  template <class T>
  static task<> deliver_from(reply<or_done<T>> duty, task<T> work) {
    duty.deliver(co_await attempt(std::move(work)));
  }

  task<> run_to_end(task<> work, std::list<task<>>::iterator place);

  caf::scheduled_actor& self_;
  std::list<task<>> tasks_;
  std::list<task<>> finished_;
  std::vector<std::coroutine_handle<>> woken_;
  bool resuming_ = false;
};

/// The CAF actor around a state, which has a `behavior()` that only dispatches.
template <class Handle, class State>
class actor_host final : public Handle::base {
 public:
  template <class... Arguments>
  explicit actor_host(caf::actor_config& config, Arguments&&... arguments) : Handle::base(config) {
    state_.emplace(*this, std::forward<Arguments>(arguments)...);
  }

  typename Handle::behavior_type make_behavior() override { return state_->behavior(); }

  void on_exit() override {
    if (state_) state_->abandon_tasks();
    state_.reset();
  }

 private:
  std::optional<State> state_;
};

template <class Handle, class State, class... Arguments>
Handle spawn_actor(caf::actor_system& system, Arguments&&... arguments) {
  return system.spawn<actor_host<Handle, State>>(std::forward<Arguments>(arguments)...);
}

}  // namespace berth
