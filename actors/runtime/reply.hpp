#pragma once

#include "actors/runtime/call.hpp"

namespace berth {

/// The pending answer to one request. It can be delivered from any thread. If it is destroyed
/// first, as when its actor crashes, the requester gets an error, so no request is left hanging.
template <class T>
class reply {
 public:
  /// Takes over the request that `self` is handling.
  explicit reply(caf::local_actor& self) : requester_(caf_internals::take_requester(self)) {}
  reply(reply&&) noexcept = default;
  reply& operator=(reply&&) = delete;
  ~reply() {
    if (requester_.actor) deliver(unanswered());
  }

  void deliver(result<T> answer) {
    caf_internals::answer(std::move(requester_), caf::make_message(std::move(answer)));
  }

  /// Leaves the answer to another actor.
  template <class Handle, class Request>
  void delegate(const Handle& receiver, Request request) {
    static_assert(std::is_same_v<answer_to<Handle, Request>, result<T>>);
    tell(receiver, std::move(request), std::move(requester_));
  }

 private:
  caf_internals::requester requester_;
};

/// What a handler returns after it has made a `reply`.
template <class T>
using answered_later = caf::delegated<result<T>>;

}  // namespace berth
