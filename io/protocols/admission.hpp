#pragma once

// The messages that handlers send to actors. Each function waits for the actor's answer.

#include "actors/node.hpp"
#include "actors/runtime/call.hpp"
#include "io/protocols/protocol.hpp"

namespace berth::protocols {

template <class Actor, class Message>
auto ask(stream& current, Actor receiver, Message message) {
  return current.waiter().wait_for<answer_to<Actor, Message>>(
      [receiver = std::move(receiver), message = std::move(message)](auto then) mutable {
        call(receiver, std::move(message), std::move(then));
      });
}

template <class Message>
auto ask_admission(stream& current, Message&& message) {
  return ask(current, current.server().actors.admission(), std::forward<Message>(message));
}

/// Sends admission a message that names only the caller and the stream's upload.
template <class Message>
auto ask_about(stream& current) {
  return ask_admission(current, Message{current.who(), current.upload});
}

/// Asks admission to create an upload, and sets the stream's upload if one is made. The message
/// is large, so it is passed by reference and must live until the task is awaited.
task<result<opened>> ask_create(stream& current, create_upload&& message);
/// Asks for the writer with the message that `parse` returns. If `parse` throws, its error is the
/// result, and also becomes the stream's answer.
task<result<opened>> ask_acquire(stream& current, std::function<acquire_writer()> parse);

/// Returns the upload's row after a failed write, or null if the upload can take no more bytes.
task<snapshot> resumable_row(stream& current, errc failed_with);

/// Cancels an upload whose creation failed before the client learned its URL. Nobody could resume
/// it, and this frees its quota at once.
task<> cancel_unreachable(stream& current, opened made);

}  // namespace berth::protocols
