// An upload in one PUT, for clients with no library.

#include "io/http/problem.hpp"
#include "io/http/uploads/admission.hpp"
#include "io/http/uploads/feed.hpp"
#include "io/http/uploads/handlers.hpp"
#include "io/http/uploads/statements.hpp"

namespace berth::http {
namespace {

/// A client that means its body as a part must not see it published as the whole.
void expect_whole_content(const exchange& current) {
  for (const std::string_view name :
       {"Content-Range", "Upload-Offset", "Upload-Length", "Upload-Defer-Length", "Upload-Concat",
        "Upload-Complete", "Upload-Incomplete"})
    if (current.header(name))
      fail(errc::invalid_request,
           "A plain PUT makes a new upload of its whole body, and takes no " + std::string(name) +
               ". Create with POST, and resume with PATCH.");
}

awaitable<result<opened>> ask_plain_creation(exchange& current) {
  expect_whole_content(current);
  create_upload message = stated_creation(current);
  add_name_and_type(current, message.metadata);
  message.length = current.head().body_size;
  message.write = stated_first_write(current);
  return ask_create(current, std::move(message));
}

}  // namespace

awaitable<void> plain_create(exchange& current) {
  const opened made = (co_await ask_plain_creation(current)).value();
  result<snapshot> fed = made.row;
  if (made.writer) fed = co_await feed_body(current, made, {.how = ending::last});
  if (!fed) {
    // The client can watch an upload that waits for its verdict.
    if (current.answer.status == 423)
      current.answer.headers.emplace_back("Location", upload_url(current));
    co_return co_await cancel_unreachable(current, made);
  }
  if (!is_complete(*fed.value()))
    fail(errc::duplicate, "The upload with this Idempotency-Key is unfinished. Resume or delete " +
                              upload_url(current) + ".");
  answer_with_url(current);
  add_digest(current, *fed.value());
  if (made.reply) apply_hook_reply(*made.reply, current.answer);
}

}  // namespace berth::http
