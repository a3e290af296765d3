#pragma once

#include <any>
#include <caf/actor.hpp>
#include <functional>
#include <memory>
#include <unordered_map>

#include <boost/core/noncopyable.hpp>
#include "actors/runtime/call.hpp"
#include "io/remote/gateway/translation.hpp"

namespace berth::remote {

/// An answer from the server's actors, on its way into the gateway's mailbox.
struct relayed {
  std::uint64_t ticket = 0;
  std::any answer;
};

/// Sends the gateway's requests to the server's actors. Those live in another actor system, which
/// no peer can address. They hold no reference to the gateway, so either side may end first.
class relay : boost::noncopyable {
 public:
  explicit relay(caf::actor gateway);
  /// Answers that arrive after the relay is destroyed are dropped.
  ~relay();

  std::size_t unanswered() const { return waiting_.size(); }

  /// Returns a callback that any thread may call. The gateway then runs `then` on its own thread.
  template <class Answer>
  std::function<void(Answer)> expect(std::function<void(Answer&)> then) {
    return add_waiter(
        [then = std::move(then)](std::any& answer) { then(std::any_cast<Answer&>(answer)); });
  }

  template <class Handle, class Request>
  void ask(const Handle& receiver, Request request,
           std::function<void(answer_to<Handle, Request>&)> then) {
    call(receiver, std::move(request), expect<answer_to<Handle, Request>>(std::move(then)));
  }

  /// Runs the callback that waits for this answer. The gateway calls it for each `relayed` message.
  void resume(relayed& message);

 private:
  struct inbox;
  std::function<void(std::any)> add_waiter(std::function<void(std::any&)> then);

  std::shared_ptr<inbox> inbox_;
  std::uint64_t tickets_ = 0;
  std::unordered_map<std::uint64_t, std::function<void(std::any&)>> waiting_;
};

}  // namespace berth::remote

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::remote::relayed)
