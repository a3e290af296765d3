#include "actors/runtime/call.hpp"

#include <caf/actor_config.hpp>
#include <caf/actor_system.hpp>
#include <caf/make_actor.hpp>
#include <caf/monitorable_actor.hpp>

namespace berth {
namespace {

/// Stands in as the sender of one request. It has no mailbox, and is never scheduled.
class return_address final : public caf::monitorable_actor {
 public:
  return_address(caf::actor_config& config, std::function<void(caf::message&)> then)
      : monitorable_actor(config), then_(std::move(then)) {}

  void enqueue(caf::mailbox_element_ptr element, caf::execution_unit*) override {
    finish(element->move_content_to_message());
  }

  /// The request was dropped unanswered.
  void on_destroy() override { finish({}); }

 private:
  void finish(caf::message answer) {
    if (const auto then = std::exchange(then_, nullptr)) then(answer);
  }

  std::function<void(caf::message&)> then_;
};

}  // namespace

error unanswered() {
  return {.code = errc::unavailable,
          .message = "The request was interrupted by a fault in the server. Try again."};
}

void call_untyped(const caf::strong_actor_ptr& receiver, caf::message request,
                  std::function<void(caf::message&)> then) {
  caf::actor_system& system = *receiver->home_system;
  caf::actor_config config;
  auto sender = caf::make_actor<return_address, caf::strong_actor_ptr>(
      system.next_actor_id(), system.node(), &system, config, std::move(then));
  receiver->enqueue(std::move(sender), caf::make_message_id(1), std::move(request), nullptr);
}

}  // namespace berth
