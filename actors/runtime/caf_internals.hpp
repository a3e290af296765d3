#pragma once

// All that berth needs of CAF below its documented interface. These calls put a message straight
// into a mailbox, where CAF's own would kill the sender on an error or lose a request whose
// receiver crashes. A new version of CAF concerns this file and its source file.

#include <caf/behavior.hpp>
#include <caf/message.hpp>
#include <caf/message_id.hpp>
#include <caf/response_type.hpp>
#include <functional>

#include "base/time.hpp"

namespace berth::caf_internals {

/// The type with which a typed actor answers a request.
template <class Handle, class Request>
using answer_to =
    caf::detail::tl_head_t<caf::response_type_t<typename Handle::signatures, Request>>;

template <class Handle, class Message>
constexpr bool accepts =
    caf::response_type_unbox<typename Handle::signatures, caf::detail::type_list<Message>>::valid;

/// Who waits for the answer to a request. `actor` is null if nobody does.
struct requester {
  caf::strong_actor_ptr actor;
  caf::message_id id = caf::make_message_id();
};

/// Sends a message from any thread. Its answer, if it has one, goes to `from`.
void send(const caf::strong_actor_ptr& receiver, caf::message content, requester from = {});
void send_later(const caf::strong_actor_ptr& receiver, caf::message content, duration delay);

/// Has `self` handle the answer to a request that is yet to be sent, beside its other messages.
requester expect_answer(caf::scheduled_actor& self, caf::behavior handle);
/// The same for a caller that is no actor. `handle` gets an empty message if the request is
/// dropped.
requester expect_answer(caf::actor_system& system, std::function<void(caf::message&)> handle);

/// Returns the requester of the message that `self` is handling. CAF then sends no answer itself.
requester take_requester(caf::local_actor& self);
void answer(requester asker, caf::message content);

/// Has the system run its actors through `post`, and start no scheduler threads of its own.
void schedule_with(caf::actor_system_config& config,
                   std::function<void(std::function<void()>)> post);

}  // namespace berth::caf_internals
