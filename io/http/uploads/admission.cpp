#include "io/http/uploads/admission.hpp"

#include "actors/node.hpp"
#include "actors/runtime/call.hpp"
#include "io/access/signer.hpp"
#include "io/http/problem.hpp"

namespace berth::http {
namespace {

template <class Request>
awaitable<answer_to<admission_actor, Request>> ask_admission(exchange& current, Request message) {
  return outcome_of<answer_to<admission_actor, Request>>(
      current.link(),
      [&actors = current.home().actors, message = std::move(message)](auto then) mutable {
        call(actors.admission(), std::move(message), std::move(then));
      });
}

/// Whether an upload is worth another request after a write failed so.
bool leaves_upload_open(errc code) {
  const unsigned status = status_of(code);
  return (status == 400 || status == 409 || status == 413 || code == errc::checksum_mismatch) &&
         code != errc::content_conflict && code != errc::stale_token;
}

}  // namespace

awaitable<result<opened>> ask_create(exchange& current, create_upload message) {
  result<opened> made = co_await ask_admission(current, std::move(message));
  if (made) current.upload = made->row->id;
  if (made.is(errc::verifying))
    current.upload = upload_id::parse(made.error().upload).value_or(upload_id{});
  co_return made;
}

awaitable<result<opened>> ask_acquire(exchange& current, std::function<acquire_writer()> state) {
  acquire_writer message;
  try {
    message = state();
  } catch (...) {
    current.answer = current_problem();
    co_return *current.answer.cause;
  }
  co_return co_await ask_admission(current, std::move(message));
}

awaitable<result<snapshot>> ask_offset(exchange& current) {
  return ask_admission(current, query_offset{current.who(), current.upload});
}

awaitable<result<snapshot>> ask_inspect(exchange& current) {
  return ask_admission(current, inspect_upload{current.who(), current.upload});
}

awaitable<result<>> ask_cancel(exchange& current) {
  return ask_admission(current, cancel_upload{current.who(), current.upload});
}

awaitable<result<download>> ask_download(exchange& current) {
  open_download message{current.who(), current.upload};
  for (auto& [name, value] : current.parameters()) {
    if (name != "token") continue;
    if (!value.empty() && !signer::is_signed(value))
      fail(errc::unauthenticated,
           "?token= takes only a download link or a grant, because URLs end up in logs. Send an "
           "API key or a JWT in the Authorization header.");
    message.from.credential = std::move(value);
  }
  return ask_admission(current, std::move(message));
}

awaitable<std::optional<std::uint64_t>> length_of_parts(exchange& current, snapshot row) {
  std::uint64_t sum = 0;
  for (const upload_id& id : row->parts) {
    const result<snapshot> part =
        co_await ask_admission(current, inspect_upload{current.who(), id});
    if (!part || !part.value()->length) co_return std::nullopt;
    sum += *part.value()->length;
  }
  co_return sum;
}

awaitable<snapshot> resumable_row(exchange& current, errc failed_with) {
  if (!leaves_upload_open(failed_with)) co_return nullptr;
  const result<snapshot> found = co_await ask_inspect(current);
  if (!found || found.value()->state != upload_state::uploading || is_finishing(*found.value()))
    co_return nullptr;
  co_return found.value();
}

awaitable<void> cancel_unreachable(exchange& current, opened made) {
  if (!made.writer || current.header("Idempotency-Key")) co_return;
  std::ignore = co_await outcome_of<result<>>(current.link(), [&](auto then) {
    call(made.writer, withdraw_upload{made.row->token}, std::move(then));
  });
}

}  // namespace berth::http
