// An upload in one PUT, for clients with no library.

#include "io/protocols/admission.hpp"
#include "io/protocols/upload_headers.hpp"
#include "io/protocols/write_body.hpp"

namespace berth::protocols {
namespace {

/// Refuses a PUT whose headers say that its body is only a piece, which must not be published.
void expect_whole_content(const stream& current) {
  for (const std::string_view name :
       {"Content-Range", "Upload-Offset", "Upload-Length", "Upload-Defer-Length", "Upload-Concat",
        "Upload-Complete", "Upload-Incomplete"})
    if (current.header(name))
      fail(errc::invalid_request,
           "A plain PUT makes a new upload of its whole body, and takes no " + std::string(name) +
               ". Create with POST, and resume with PATCH.");
}

}  // namespace

task<> plain_create(stream& current) {
  expect_whole_content(current);
  create_upload message = parse_creation(current);
  add_name_and_type(current, message.metadata);
  message.length = current.head().body_size;
  message.write = parse_first_write(current);
  const opened made = (co_await ask_create(current, std::move(message))).value();
  result<snapshot> written = made.row;
  if (made.writer) written = co_await write_body(current, made, {.how = ending::last});
  if (!written) {
    // With the URL, the client can poll an upload that is still being verified.
    if (current.answer.status == 423) current.add_header("Location", upload_url(current));
    co_return co_await cancel_unreachable(current, made);
  }
  if (!is_complete(*written.value()))
    fail(errc::duplicate, "The upload with this Idempotency-Key is unfinished. Resume or delete " +
                              upload_url(current) + ".");
  answer_with_url(current);
  add_digest(current, *written.value());
  if (made.reply) apply_hook_reply(*made.reply, current.answer);
}

}  // namespace berth::protocols
