#pragma once

#include <caf/actor_cast.hpp>
#include <caf/make_message.hpp>

#include "actors/runtime/caf_internals.hpp"
#include "messages/interfaces.hpp"

namespace berth {

using caf_internals::answer_to;

/// The error for a request that its receiver did not live to answer.
inline error unanswered() {
  return {.code = errc::unavailable,
          .message = "The request was interrupted by a fault in the server. Try again."};
}

/// Sends a message from any thread. Its answer, if it has one, goes to `from`.
template <class Handle, class Message>
void tell(const Handle& receiver, Message message, caf_internals::requester from = {}) {
  static_assert(caf_internals::accepts<Handle, Message>);
  caf_internals::send(caf::actor_cast<caf::strong_actor_ptr>(receiver),
                      caf::make_message(std::move(message)), std::move(from));
}

/// Sends a request from outside the actors. `then` gets the `result` exactly once, on any thread
/// and perhaps before this returns; it must not block. Calls from one thread arrive in order.
template <class Handle, class Request, class Callback>
void call(const Handle& receiver, Request request, Callback then) {
  using answer = answer_to<Handle, Request>;
  auto unpack = [then = std::move(then)](caf::message& got) mutable {
    then(got.match_elements<answer>() ? std::move(got.get_mutable_as<answer>(0))
                                      : answer(unanswered()));
  };
  tell(receiver, std::move(request),
       caf_internals::expect_answer(receiver->home_system(), std::move(unpack)));
}

}  // namespace berth
