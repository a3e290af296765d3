#pragma once

#include <caf/local_actor.hpp>
#include <caf/make_message.hpp>

#include "actors/runtime/call.hpp"

namespace berth {

/// The duty to answer one request. It may be met on any thread. If it is dropped, as when its actor
/// crashes, the requester gets an error, so no request is left hanging.
template <class T>
class reply {
 public:
  /// Takes over the request that `self` is handling.
  explicit reply(caf::local_actor& self) : id_(self.take_current_message_id()) {
    if (id_.is_request()) requester_ = self.current_sender();
  }
  reply(reply&&) noexcept = default;
  reply& operator=(reply&&) = delete;
  ~reply() {
    if (requester_) deliver(unanswered());
  }

  void deliver(result<T> answer) {
    if (const caf::strong_actor_ptr requester = std::move(requester_))
      requester->enqueue(nullptr, id_.response_id(), caf::make_message(std::move(answer)), nullptr);
  }

  /// Leaves the answer to another actor.
  template <class Handle, class Request>
  void delegate(const Handle& receiver, Request request) {
    static_assert(std::is_same_v<answer_to<Handle, Request>, result<T>>);
    receiver->enqueue(std::move(requester_), id_, caf::make_message(std::move(request)), nullptr);
  }

 private:
  caf::message_id id_;
  caf::strong_actor_ptr requester_;
};

/// What a handler returns after it has made a `reply`.
template <class T>
using answered_later = caf::delegated<result<T>>;

}  // namespace berth
