#include "actors/runtime/caf_internals.hpp"

#include <caf/actor_system_config.hpp>
#include <caf/detail/thread_safe_actor_clock.hpp>
#include <caf/make_actor.hpp>
#include <caf/monitorable_actor.hpp>
#include <caf/scheduled_actor.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>

namespace berth::caf_internals {
namespace {

/// Stands in as the sender of one request. It has no mailbox, and is never scheduled.
class return_address final : public caf::monitorable_actor {
 public:
  return_address(caf::actor_config& config, std::function<void(caf::message&)> handle)
      : monitorable_actor(config), handle_(std::move(handle)) {}

  void enqueue(caf::mailbox_element_ptr element, caf::execution_unit*) override {
    finish(element->move_content_to_message());
  }
  void on_destroy() override { finish({}); }

 private:
  void finish(caf::message answer) {
    if (const auto handle = std::exchange(handle_, nullptr)) handle(answer);
  }

  std::function<void(caf::message&)> handle_;
};

class posting_scheduler final : public caf::scheduler::abstract_coordinator {
 public:
  posting_scheduler(caf::actor_system& system, std::function<void(std::function<void()>)> post)
      : abstract_coordinator(system), post_(std::move(post)) {}

  void enqueue(caf::resumable* actor) override {
    post_([this, actor] {
      if (actor->resume(&unit_, messages_per_turn) == caf::resumable::resume_later)
        enqueue(actor);
      else
        intrusive_ptr_release(actor);
    });
  }

  caf::actor_clock& clock() noexcept override { return clock_; }

  void start() override {
    std::thread([this] { clock_.run_dispatch_loop(); }).detach();
    abstract_coordinator::start();
  }

  void stop() override { clock_.cancel_dispatch_loop(); }

 private:
  /// After so many messages, a busy actor lets other work on its thread run.
  static constexpr std::size_t messages_per_turn = 256;

  struct unit final : caf::execution_unit {
    explicit unit(posting_scheduler& given) : execution_unit(&given.system()), owner(given) {}
    void exec_later(caf::resumable* actor) override { owner.enqueue(actor); }
    posting_scheduler& owner;
  };

  std::function<void(std::function<void()>)> post_;
  unit unit_{*this};
  caf::detail::thread_safe_actor_clock clock_;
};

}  // namespace

void send(const caf::strong_actor_ptr& receiver, caf::message content, requester from) {
  receiver->enqueue(std::move(from.actor), from.id, std::move(content), nullptr);
}

void send_later(const caf::strong_actor_ptr& receiver, caf::message content, duration delay) {
  caf::actor_clock& clock = receiver->home_system->clock();
  clock.schedule_message(
      clock.now() + delay, receiver,
      caf::make_mailbox_element(nullptr, caf::make_message_id(), {}, std::move(content)));
}

requester expect_answer(caf::scheduled_actor& self, caf::behavior handle) {
  const caf::message_id id = self.new_request_id(caf::message_priority::normal);
  self.add_multiplexed_response_handler(id.response_id(), std::move(handle));
  return {self.ctrl(), id};
}

requester expect_answer(caf::actor_system& system, std::function<void(caf::message&)> handle) {
  caf::actor_config config;
  return {caf::make_actor<return_address, caf::strong_actor_ptr>(
              system.next_actor_id(), system.node(), &system, config, std::move(handle)),
          caf::make_message_id(1)};
}

requester take_requester(caf::local_actor& self) {
  const caf::message_id id = self.take_current_message_id();
  return {id.is_request() ? self.current_sender() : nullptr, id};
}

void answer(requester asker, caf::message content) {
  if (asker.actor) send(asker.actor, std::move(content), {nullptr, asker.id.response_id()});
}

void schedule_with(caf::actor_system_config& config,
                   std::function<void(std::function<void()>)> post) {
  config.module_factories.emplace_back([post = std::move(post)](caf::actor_system& system) {
    return new posting_scheduler(system, post);
  });
}

}  // namespace berth::caf_internals
