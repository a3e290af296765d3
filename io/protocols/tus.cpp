// tus 1.0.0, with all its extensions.

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "io/http/fields/concatenation.hpp"
#include "io/http/fields/date.hpp"
#include "io/http/fields/digests.hpp"
#include "io/protocols/admission.hpp"
#include "io/protocols/tus_verdict.hpp"
#include "io/protocols/upload_headers.hpp"
#include "io/protocols/write_body.hpp"

namespace berth::protocols {
namespace {

constexpr std::string_view tus_media_type = "application/offset+octet-stream";
/// How long the server expects a retry after an answer has ended.
constexpr duration retry_time = std::chrono::minutes{1};

std::optional<std::uint64_t> tus_count(const stream& current, std::string_view name) {
  const std::optional<std::string_view> field = current.header(name);
  const std::optional<std::uint64_t> count = parse_count(field.value_or(""));
  if (field && !count)
    fail(errc::invalid_request,
         std::string(name) + " must be one whole number from 0 to 2^63 - 1.");
  return count;
}

void add_tus_length(const stream& current, create_upload& message) {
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

create_upload parse_tus_creation(const stream& current, bool has_body) {
  create_upload message = parse_creation(current);
  if (const auto field = current.header("Upload-Concat")) {
    concatenation given = parse_concatenation(*field).value();
    message.kind = given.kind;
    message.parts = std::move(given.parts);
    if (given.kind == upload_kind::concatenation) message.concat_header = *field;
  }
  add_tus_length(current, message);
  if (has_body) {
    if (message.kind == upload_kind::concatenation)
      fail(errc::not_appendable, "A concatenation takes no bytes of its own.");
    expect_media_type(current, tus_media_type);
    message.write = parse_write_intent(current);
  }
  return message;
}

/// What a client's retry of a creation has in common with its first try.
std::string creation_fingerprint(const stream& current) {
  std::string given = current.client_address();
  for (const std::string_view name : {"Authorization", "Cookie", "Upload-Metadata", "Repr-Digest",
                                      "Berth-Upload-Id", "Berth-Tenant", "Berth-Owner"})
    given.append("\n").append(current.header(name).value_or(""));
  return sha256(given);
}

acquire_writer parse_tus_append(const stream& current) {
  expect_media_type(current, tus_media_type);
  const std::optional<std::uint64_t> offset = tus_count(current, "Upload-Offset");
  if (!offset) fail(errc::invalid_request, "A PATCH needs Upload-Offset.");
  acquire_writer message = parse_append(current, *offset);
  message.length = tus_count(current, "Upload-Length");
  return message;
}

void add_tus_offset(stream& current, const upload& row, std::uint64_t offset) {
  current.answer.headers.reserve(4);
  // A concatenation has no offset until its parts are joined.
  if (row.kind != upload_kind::concatenation || is_complete(row))
    current.add_header("Upload-Offset", std::to_string(offset));
  if (can_expire(row)) current.add_header("Upload-Expires", date_field(row.expires_at));
}

void add_tus_progress(stream& current, const upload& row) {
  add_tus_offset(current, row, row.offset);
  add_digest(current, row);
}

/// Returns the sum of the lengths of a concatenation's parts, if each has a length by now.
task<std::optional<std::uint64_t>> length_of_parts(stream& current, snapshot row) {
  std::uint64_t sum = 0;
  for (const upload_id& id : row->parts) {
    inspect_upload message{current.who(), id};
    const result<snapshot> part = co_await ask_admission(current, std::move(message));
    if (!part || !part.value()->length) co_return std::nullopt;
    sum += *part.value()->length;
  }
  co_return sum;
}

void answer_tus_creation(stream& current, const opened& made) {
  current.answer.status = 201;
  current.add_header("Location", upload_url(current));
  if (made.reply) apply_hook_reply(*made.reply, current.answer);
}

void describe_tus_upload(stream& current, const upload& row, std::optional<std::uint64_t> length) {
  current.add_header("Cache-Control", "no-store");
  if (length)
    current.add_header("Upload-Length", std::to_string(*length));
  else if (row.kind != upload_kind::concatenation)
    current.add_header("Upload-Defer-Length", "1");
  if (!row.metadata.encoded().empty())
    current.add_header("Upload-Metadata", row.metadata.encoded());
  if (row.kind != upload_kind::plain)
    current.add_header("Upload-Concat",
                       row.kind == upload_kind::part ? "partial" : row.concat_header);
}

/// Answers a failed PATCH. If the upload can still be resumed, it adds the offset and the expiry.
task<> refuse_tus_append(stream& current, const error& cause) {
  if (!current.answer.cause) current.answer = problem(cause);
  if (const snapshot row = co_await resumable_row(current, cause.code))
    add_tus_progress(current, *row);
}

/// Creates the upload, writes any body, and sets the answer. If the bytes are still being verified,
/// the client gets the URL all the same, so that it does not send them again.
task<> create_and_write(stream& current, create_upload&& message) {
  const result<opened> made = co_await ask_create(current, std::move(message));
  if (!made) {
    current.answer = problem(made.error());
    co_return;
  }
  result<snapshot> written = made->row;
  if (made->writer) written = co_await write_body(current, made.value(), {});
  if (written) {
    add_tus_progress(current, *written.value());
    co_return answer_tus_creation(current, made.value());
  }
  std::optional<resumption> place;
  if (written.is(errc::verifying)) place = co_await find_resumption(current);
  if (!place) co_return co_await cancel_unreachable(current, made.value());
  current.answer = {};
  add_tus_offset(current, *place->row, place->offset);
  answer_tus_creation(current, made.value());
}

/// Creates an empty upload. A client takes a 201 for it as success, so it cannot get the URL before
/// the verdict. The server makes up an idempotency key, which leads the client's retry to the same
/// upload.
task<> create_empty(stream& current, create_upload&& message, unanswered_creations& unanswered) {
  const std::string request = creation_fingerprint(current);
  const std::string key = unanswered.take(request).value_or(to_hex(random_secret(16)));
  message.idempotency_key = key;
  co_await create_and_write(current, std::move(message));
  if (current.answer.status == 423)
    unanswered.keep(request, key,
                    deadline_in(current.settings().longest_verification + retry_time));
}

/// Whether this PATCH sends the last byte again, because `find_resumption` held it back.
task<bool> repeats_last_byte(stream& current) {
  const std::optional<resumption> place = co_await find_resumption(current);
  if (!place || !place->length) co_return false;
  co_return parse_count(current.header("Upload-Offset").value_or("")) == place->offset;
}

/// Answers a PATCH that repeats the last byte: it discards the byte, and waits for the verdict.
task<> await_tus_verdict(stream& current) {
  acquire_writer message = parse_tus_append(current);
  message.offset.reset();
  message.intent = {};
  co_await current.read_small_body(1);
  const result<opened> judged = co_await ask_admission(current, std::move(message));
  if (!judged) {
    current.answer = problem(judged.error());
    co_return co_await hold_until_verdict(current);
  }
  current.answer.status = 204;
  add_tus_progress(current, *judged->row);
}

task<> tus_create(stream& current, unanswered_creations& unanswered) {
  // Some clients send an empty POST chunked and without a type.
  bool has_body = !current.body_finished();
  if (has_body && media_type_of(current) != tus_media_type) {
    const bool is_empty = co_await current.body_is_empty();
    has_body = !is_empty;
  }
  create_upload message = parse_tus_creation(current, has_body);
  const bool is_empty = message.length == 0 && message.kind == upload_kind::plain;
  const bool has_no_bytes = is_empty || message.kind == upload_kind::concatenation;
  if (is_empty && message.idempotency_key.empty())
    co_await create_empty(current, std::move(message), unanswered);
  else
    co_await create_and_write(current, std::move(message));
  if (has_no_bytes) co_await hold_until_verdict(current);
}

task<> tus_append(stream& current) {
  if (current.head().body_size.value_or(1) == 1) {
    if (co_await repeats_last_byte(current)) co_return co_await await_tus_verdict(current);
  }
  const result<opened> lease =
      co_await ask_acquire(current, [&] { return parse_tus_append(current); });
  if (!lease) co_return co_await refuse_tus_append(current, lease.error());
  const result<snapshot> written = co_await write_body(current, lease.value(), {});
  if (!written) {
    co_await refuse_tus_append(current, written.error());
    // A request that only states the length leaves no byte to send again.
    if (current.bytes_received() == 0) co_await hold_until_verdict(current);
    co_return;
  }
  current.answer.status = 204;
  add_tus_progress(current, *written.value());
}

task<> tus_offset(stream& current) {
  const result<snapshot> found = co_await ask_about<query_offset>(current);
  if (found.is(errc::verifying) || found.is(errc::gone)) {
    if (const std::optional<resumption> place = co_await find_resumption(current)) {
      add_tus_offset(current, *place->row, place->offset);
      co_return describe_tus_upload(current, *place->row, place->length);
    }
  }
  const snapshot& row = found.value();
  std::optional<std::uint64_t> length = row->length;
  if (!length && row->kind == upload_kind::concatenation)
    length = co_await length_of_parts(current, row);
  add_tus_progress(current, *row);
  describe_tus_upload(current, *row, length);
}

}  // namespace

std::optional<protocol> match_tus(const stream& current, unanswered_creations& unanswered) {
  const std::optional<std::string_view> version = current.header("Tus-Resumable");
  if (!version) return std::nullopt;
  return protocol{.is_supported_version = version == "1.0.0",
                  .create = [&unanswered](stream& each) { return tus_create(each, unanswered); },
                  .append = tus_append,
                  .offset = tus_offset};
}

void describe_tus(stream& current) {
  current.add_header("Tus-Version", "1.0.0");
  current.add_header("Tus-Extension",
                     "creation,creation-with-upload,creation-defer-length,expiration,checksum,"
                     "checksum-trailer,termination,concatenation,concatenation-unfinished");
  current.add_header("Tus-Max-Size", std::to_string(current.settings().max_size));
  current.add_header("Tus-Checksum-Algorithm", std::string(tus_checksum_algorithms));
}

}  // namespace berth::protocols
