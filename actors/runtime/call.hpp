#pragma once

#include <caf/actor_cast.hpp>
#include <caf/make_message.hpp>
#include <caf/response_type.hpp>
#include <functional>

#include "messages/interfaces.hpp"

namespace berth {

/// The `result` type with which an actor answers a request.
template <class Handle, class Request>
using answer_to =
    caf::detail::tl_head_t<caf::response_type_t<typename Handle::signatures, Request>>;

/// The error for a request that its receiver did not live to answer.
error unanswered();

/// Unpacks the answer to a request. Anything else means that the receiver is gone.
template <class Answer>
Answer unpack(caf::message& answer) {
  if (!answer.match_elements<Answer>()) return unanswered();
  return std::move(answer.get_mutable_as<Answer>(0));
}

void call_untyped(const caf::strong_actor_ptr& receiver, caf::message request,
                  std::function<void(caf::message&)> then);

/// Sends a request from outside the actors. `then` gets the `result` exactly once, on any thread
/// and perhaps before this returns; it must not block. Calls from one thread arrive in order.
template <class Handle, class Request, class Callback>
void call(const Handle& receiver, Request request, Callback then) {
  call_untyped(caf::actor_cast<caf::strong_actor_ptr>(receiver),
               caf::make_message(std::move(request)),
               [then = std::move(then)](caf::message& answer) mutable {
                 then(unpack<answer_to<Handle, Request>>(answer));
               });
}

}  // namespace berth
