// tus 1.0.0, with all its extensions.

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "io/http/fields/concatenation.hpp"
#include "io/http/fields/date.hpp"
#include "io/http/problem.hpp"
#include "io/http/text.hpp"
#include "io/http/uploads/admission.hpp"
#include "io/http/uploads/feed.hpp"
#include "io/http/uploads/handlers.hpp"
#include "io/http/uploads/open_verdict.hpp"
#include "io/http/uploads/statements.hpp"

namespace berth::http {
namespace {

constexpr std::string_view tus_media_type = "application/offset+octet-stream";
/// How long after the end of an answer its client's retry is expected.
constexpr duration retry_time = std::chrono::minutes{1};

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

create_upload stated_tus_creation(const exchange& current, bool has_body) {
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
  return message;
}

/// What a client's retry of a creation has in common with its first try.
std::string creation_fingerprint(const exchange& current) {
  std::string stated = current.client_address();
  for (const std::string_view name : {"Authorization", "Cookie", "Upload-Metadata", "Repr-Digest",
                                      "Berth-Upload-Id", "Berth-Tenant", "Berth-Owner"})
    stated.append("\n").append(current.header(name).value_or(""));
  return sha256(stated);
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

void answer_tus_creation(exchange& current, const opened& made) {
  current.answer.status = 201;
  current.answer.headers.emplace_back("Location", upload_url(current));
  if (made.reply) apply_hook_reply(*made.reply, current.answer);
}

void add_tus_progress(exchange& current, const resumption& place) {
  header_list& headers = current.answer.headers;
  headers.emplace_back("Upload-Offset", std::to_string(place.offset));
  if (can_expire(*place.row))
    headers.emplace_back("Upload-Expires", date_field(place.row->expires_at));
}

void describe_tus_upload(exchange& current, const upload& row,
                         std::optional<std::uint64_t> length) {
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

/// Sets the answer. Bytes that wait for their verdict get a URL, so that none is sent again.
awaitable<void> create_and_feed(exchange& current, create_upload message) {
  const result<opened> made = co_await ask_create(current, std::move(message));
  if (!made) {
    current.answer = problem(made.error());
    co_return;
  }
  result<snapshot> fed = made->row;
  if (made->writer) fed = co_await feed_body(current, made.value(), {});
  if (fed) {
    add_tus_progress(current, *fed.value());
    co_return answer_tus_creation(current, made.value());
  }
  std::optional<resumption> place;
  if (fed.is(errc::verifying)) place = co_await find_resumption(current);
  if (!place) co_return co_await cancel_unreachable(current, made.value());
  current.answer = {};
  add_tus_progress(current, *place);
  answer_tus_creation(current, made.value());
}

/// Any success of this request is the upload's success, so it cannot give a URL before the verdict.
/// A key of the server's own leads the retry to the same upload.
awaitable<void> create_empty(exchange& current, create_upload message) {
  site& home = current.home();
  const std::string request = creation_fingerprint(current);
  const std::string key = home.empty_uploads.take(request).value_or(to_hex(random_secret(16)));
  message.idempotency_key = key;
  co_await create_and_feed(current, std::move(message));
  if (current.answer.status == 423)
    home.empty_uploads.keep(request, key,
                            deadline_in(home.settings.longest_verification + retry_time));
}

/// Whether this PATCH sends the last byte again, because `find_resumption` held it back.
awaitable<bool> repeats_last_byte(exchange& current) {
  const std::optional<resumption> place = co_await find_resumption(current);
  co_return place &&
      place->length&& parse_count(current.header("Upload-Offset").value_or("")) == place->offset;
}

/// The server has the byte already, so the request only waits for the verdict.
awaitable<void> await_tus_verdict(exchange& current) {
  acquire_writer message = stated_tus_append(current);
  message.offset.reset();
  message.intent = {};
  co_await current.read_small_body(1);
  const std::function<acquire_writer()> state = [&] { return message; };
  const result<opened> judged = co_await ask_acquire(current, state);
  if (!judged) {
    current.answer = problem(judged.error());
    co_return co_await hold_until_verdict(current);
  }
  current.answer.status = 204;
  add_tus_progress(current, *judged->row);
}

}  // namespace

awaitable<void> tus_create(exchange& current) {
  // Some clients send an empty POST chunked and without a type.
  const bool has_body = !current.body_finished() && (media_type_of(current) == tus_media_type ||
                                                     !co_await current.body_is_empty());
  create_upload message = stated_tus_creation(current, has_body);
  const bool is_empty = message.length == 0 && message.kind == upload_kind::plain;
  const bool has_no_bytes = is_empty || message.kind == upload_kind::concatenation;
  if (is_empty && message.idempotency_key.empty())
    co_await create_empty(current, std::move(message));
  else
    co_await create_and_feed(current, std::move(message));
  if (has_no_bytes) co_await hold_until_verdict(current);
}

awaitable<void> tus_append(exchange& current) {
  if (current.head().body_size.value_or(1) == 1 && co_await repeats_last_byte(current))
    co_return co_await await_tus_verdict(current);
  const result<opened> lease =
      co_await ask_acquire(current, [&] { return stated_tus_append(current); });
  if (!lease) co_return co_await refuse_tus_append(current, lease.error());
  const result<snapshot> fed = co_await feed_body(current, lease.value(), {});
  if (!fed) {
    co_await refuse_tus_append(current, fed.error());
    // A request that only states the length leaves no byte to send again.
    if (current.bytes_received() == 0) co_await hold_until_verdict(current);
    co_return;
  }
  current.answer.status = 204;
  add_tus_progress(current, *fed.value());
}

awaitable<void> tus_offset(exchange& current) {
  const result<snapshot> probed = co_await ask_offset(current);
  if (probed.is(errc::verifying) || probed.is(errc::gone)) {
    if (const std::optional<resumption> place = co_await find_resumption(current)) {
      add_tus_progress(current, *place);
      co_return describe_tus_upload(current, *place->row, place->length);
    }
  }
  const snapshot& row = probed.value();
  std::optional<std::uint64_t> length = row->length;
  if (!length && row->kind == upload_kind::concatenation)
    length = co_await length_of_parts(current, row);
  add_tus_progress(current, *row);
  describe_tus_upload(current, *row, length);
}

awaitable<void> terminate_upload(exchange& current) {
  (co_await ask_cancel(current)).value();
  current.answer.status = 204;
}

}  // namespace berth::http
