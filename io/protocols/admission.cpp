#include "io/protocols/admission.hpp"

namespace berth::protocols {
namespace {

/// Whether the client may go on with an upload after a write has failed with this error.
bool leaves_upload_open(errc code) {
  const unsigned status = status_of(code);
  return (status == 400 || status == 409 || status == 413 || code == errc::checksum_mismatch) &&
         code != errc::content_conflict && code != errc::stale_token;
}

}  // namespace

task<result<opened>> ask_create(stream& current, create_upload&& message) {
  result<opened> made = co_await ask_admission(current, std::move(message));
  if (made) current.upload = made->row->id;
  if (made.is(errc::verifying))
    current.upload = upload_id::parse(made.error().upload).value_or(upload_id{});
  co_return made;
}

task<result<opened>> ask_acquire(stream& current, std::function<acquire_writer()> parse) {
  acquire_writer message;
  try {
    message = parse();
  } catch (...) {
    current.answer = current_problem();
    co_return *current.answer.cause;
  }
  co_return co_await ask_admission(current, std::move(message));
}

task<snapshot> resumable_row(stream& current, errc failed_with) {
  if (!leaves_upload_open(failed_with)) co_return nullptr;
  const result<snapshot> found = co_await ask_about<inspect_upload>(current);
  if (!found || found.value()->state != upload_state::uploading || is_finishing(*found.value()))
    co_return nullptr;
  co_return found.value();
}

task<> cancel_unreachable(stream& current, opened made) {
  if (!made.writer || current.header("Idempotency-Key")) co_return;
  const withdraw_upload message{made.row->token};
  std::ignore = co_await ask(current, made.writer, message);
}

}  // namespace berth::protocols
