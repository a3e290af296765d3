// tus 1.0.0, with all its extensions.

#include "io/http/fields/concatenation.hpp"
#include "io/http/fields/date.hpp"
#include "io/http/problem.hpp"
#include "io/http/text.hpp"
#include "io/http/uploads/admission.hpp"
#include "io/http/uploads/feed.hpp"
#include "io/http/uploads/handlers.hpp"
#include "io/http/uploads/statements.hpp"

namespace berth::http {
namespace {

constexpr std::string_view tus_media_type = "application/offset+octet-stream";

std::optional<std::uint64_t> tus_count(const exchange& current, std::string_view name) {
  const std::optional<std::string_view> field = current.header(name);
  const std::optional<std::uint64_t> count = parse_count(field.value_or(""));
  if (field && !count)
    fail(errc::invalid_request,
         std::string(name) + " must be one whole number from 0 to 2^63 - 1.");
  return count;
}

void add_tus_length(const exchange& current, create_upload& message) {
  message.length = tus_count(current, "Upload-Length");
  const std::optional<std::string_view> deferred = current.header("Upload-Defer-Length");
  if (deferred && deferred != "1")
    fail(errc::invalid_request, "Upload-Defer-Length can only be 1.");
  if (message.kind == upload_kind::concatenation) {
    if (message.length) fail(errc::invalid_request, "A final upload has no Upload-Length.");
  } else if (message.length.has_value() == deferred.has_value()) {
    fail(errc::invalid_request, "Send either Upload-Length or Upload-Defer-Length: 1.");
  }
}

awaitable<result<opened>> ask_tus_creation(exchange& current, bool has_body) {
  create_upload message = stated_creation(current);
  if (const auto field = current.header("Upload-Concat")) {
    concatenation stated = parse_concatenation(*field).value();
    message.kind = stated.kind;
    message.parts = std::move(stated.parts);
    if (stated.kind == upload_kind::concatenation) message.concat_header = *field;
  }
  add_tus_length(current, message);
  if (has_body) {
    if (message.kind == upload_kind::concatenation)
      fail(errc::not_appendable, "A concatenation takes no bytes of its own.");
    expect_media_type(current, tus_media_type);
    message.write = stated_intent(current);
  }
  return ask_create(current, std::move(message));
}

acquire_writer stated_tus_append(const exchange& current) {
  expect_media_type(current, tus_media_type);
  const std::optional<std::uint64_t> offset = tus_count(current, "Upload-Offset");
  if (!offset) fail(errc::invalid_request, "A PATCH needs Upload-Offset.");
  acquire_writer message = stated_append(current, *offset);
  message.length = tus_count(current, "Upload-Length");
  return message;
}

/// A concatenation has no offset until it is joined.
void add_tus_progress(exchange& current, const upload& row) {
  header_list& headers = current.answer.headers;
  headers.reserve(4);
  if (row.kind != upload_kind::concatenation || is_complete(row))
    headers.emplace_back("Upload-Offset", std::to_string(row.offset));
  if (can_expire(row)) headers.emplace_back("Upload-Expires", date_field(row.expires_at));
  add_digest(current, row);
}

void answer_tus_creation(exchange& current, const upload& row, const opened& made) {
  current.answer.status = 201;
  add_tus_progress(current, row);
  current.answer.headers.emplace_back("Location", upload_url(current));
  if (made.reply) apply_hook_reply(*made.reply, current.answer);
}

void answer_tus_offset(exchange& current, const upload& row, std::optional<std::uint64_t> length) {
  add_tus_progress(current, row);
  header_list& headers = current.answer.headers;
  headers.emplace_back("Cache-Control", "no-store");
  if (length)
    headers.emplace_back("Upload-Length", std::to_string(*length));
  else if (row.kind != upload_kind::concatenation)
    headers.emplace_back("Upload-Defer-Length", "1");
  if (!row.metadata.encoded().empty())
    headers.emplace_back("Upload-Metadata", row.metadata.encoded());
  if (row.kind != upload_kind::plain)
    headers.emplace_back("Upload-Concat",
                         row.kind == upload_kind::part ? "partial" : row.concat_header);
}

/// A refusal that leaves the upload open says where it stands, and when it expires.
awaitable<void> refuse_tus_append(exchange& current, const error& cause) {
  if (!current.answer.cause) current.answer = problem(cause);
  if (const snapshot row = co_await resumable_row(current, cause.code))
    add_tus_progress(current, *row);
}

}  // namespace

awaitable<void> tus_create(exchange& current) {
  // Some clients send an empty POST chunked and without a type.
  const bool has_body = !current.body_finished() && (media_type_of(current) == tus_media_type ||
                                                     !co_await current.body_is_empty());
  const opened made = (co_await ask_tus_creation(current, has_body)).value();
  if (!made.writer) co_return answer_tus_creation(current, *made.row, made);
  const result<snapshot> fed = co_await feed_body(current, made, {});
  if (fed) co_return answer_tus_creation(current, *fed.value(), made);
  co_await cancel_unreachable(current, made);
}

awaitable<void> tus_append(exchange& current) {
  const result<opened> lease =
      co_await ask_acquire(current, [&] { return stated_tus_append(current); });
  if (!lease) co_return co_await refuse_tus_append(current, lease.error());
  const result<snapshot> fed = co_await feed_body(current, lease.value(), {});
  if (!fed) co_return co_await refuse_tus_append(current, fed.error());
  current.answer.status = 204;
  add_tus_progress(current, *fed.value());
}

awaitable<void> tus_offset(exchange& current) {
  const snapshot row = (co_await ask_probe(current)).value();
  std::optional<std::uint64_t> length = row->length;
  if (!length && row->kind == upload_kind::concatenation)
    length = co_await length_of_parts(current, row);
  answer_tus_offset(current, *row, length);
}

awaitable<void> terminate_upload(exchange& current) {
  (co_await ask_cancel(current)).value();
  current.answer.status = 204;
}

}  // namespace berth::http
