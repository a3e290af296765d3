// The IETF's Resumable Uploads for HTTP. `draft_versions.cpp` has what differs between versions.

#include <algorithm>

#include "io/http/fields/structured.hpp"
#include "io/http/problem.hpp"
#include "io/http/uploads/admission.hpp"
#include "io/http/uploads/draft_versions.hpp"
#include "io/http/uploads/feed.hpp"
#include "io/http/uploads/handlers.hpp"
#include "io/http/uploads/statements.hpp"

namespace berth::http {
namespace {

/// What a creation or an append says about its bytes.
struct draft_transfer {
  const draft_version& version;
  std::uint64_t offset = 0;
  bool completes = false;
  std::optional<std::uint64_t> length;
  bool takes_interim = false;

  feed_terms terms() const {
    return {.how = completes ? ending::last : ending::whole,
            .reports_progress = takes_interim && version.reports_progress};
  }
};

const draft_version& version_of(const exchange& current) {
  return *draft_spoken(current.head().fields);
}

/// A malformed field counts as absent.
std::optional<std::uint64_t> draft_count(const exchange& current, std::string_view name) {
  return parse_natural(current.header(name).value_or(""));
}

draft_transfer stated_transfer(const exchange& current, bool creates) {
  const draft_version& version = version_of(current);
  const std::optional<bool> completes = completes_upload(current.head().fields, version);
  if (!completes && (creates || version.requires_flag || current.header(version.flag)))
    fail(errc::invalid_request, "The request needs " + std::string(version.flag) + ": ?0 or ?1.");
  const std::optional<std::uint64_t> offset = draft_count(current, "Upload-Offset");
  if (creates ? offset.value_or(0) != 0 : !offset)
    fail(errc::invalid_request,
         creates ? "A new upload has no offset." : "A PATCH needs Upload-Offset.");
  // Proxies such as nginx take a 104 for the final answer.
  const bool passes_interim =
      current.home().settings.proxy_passes_104 || !is_forwarded(current.head().fields);
  return {.version = version,
          .offset = offset.value_or(0),
          .completes = completes.value_or(true),
          .length = draft_count(current, "Upload-Length"),
          .takes_interim = !version.lines.empty() && passes_interim};
}

/// A completing request of known size states the length too. False if the two differ.
bool settle_length(const exchange& current, draft_transfer& transfer) {
  const std::optional<std::uint64_t> size = current.head().body_size;
  if (!transfer.completes || !size) return true;
  const std::uint64_t implied = transfer.offset + *size;
  return std::exchange(transfer.length, implied).value_or(implied) == implied;
}

error inconsistent_lengths() {
  return {
      .code = errc::length_mismatch,
      .message = "Upload-Length differs from the end of the request that completes the upload."};
}

void add_limits(header_list& headers, const exchange& current, const upload* row) {
  const draft_version& version = version_of(current);
  if (version.lifetime_key.empty()) return;
  std::uint64_t max_size = current.home().settings.max_size;
  if (row != nullptr) max_size = std::min(max_size, row->allowed.max_size.value_or(max_size));
  std::string field = limit_field(max_size);
  if (row != nullptr && can_expire(*row)) {
    const auto left = std::chrono::floor<std::chrono::seconds>(row->expires_at -
                                                               std::chrono::system_clock::now());
    field.append(", ").append(version.lifetime_key).append("=");
    field += std::to_string(std::max<std::int64_t>(left.count(), 0));
  }
  headers.emplace_back("Upload-Limit", std::move(field));
}

void add_draft_progress(exchange& current, const upload& row) {
  current.answer.headers.emplace_back("Upload-Offset", std::to_string(row.offset));
  add_flag(current.answer, version_of(current), is_complete(row));
  add_limits(current.answer.headers, current, &row);
  add_digest(current, row);
}

awaitable<void> announce_upload(exchange& current, const upload& row) {
  header_list headers{{"Location", upload_url(current)}};
  add_limits(headers, current, &row);
  return current.send_interim(104, std::move(headers));
}

bool overruns(const exchange& current, const draft_transfer& transfer, const upload& row) {
  const std::uint64_t size = current.head().body_size.value_or(current.bytes_received());
  return row.length && transfer.offset <= row.offset && transfer.offset + size > *row.length;
}

awaitable<void> refuse_transfer(exchange& current, const draft_transfer& transfer, error cause) {
  snapshot row;
  if (!current.upload.text().empty()) row = co_await resumable_row(current, cause.code);
  if (row && (cause.code == errc::too_large || cause.code == errc::length_mismatch) &&
      overruns(current, transfer, *row)) {
    cause = {.code = errc::length_mismatch, .message = "The bytes run past the upload's length."};
    if (transfer.version.overrun_ends_upload && co_await ask_cancel(current)) row = nullptr;
  }
  // A fault of HTTP itself, such as a timeout, has its answer already.
  if (cause.code == errc::gone)
    current.answer = problem(cause, transfer.version.ended_status);
  else if (cause.code != errc::invalid_request || !current.answer.cause)
    current.answer = draft_problem(cause, transfer.offset);
  if (row) co_return add_draft_progress(current, *row);
  if (cause.offset)
    current.answer.headers.emplace_back("Upload-Offset", std::to_string(*cause.offset));
  add_flag(current.answer, transfer.version, is_verdict(cause));
  if (current.answer.status == 413) add_limits(current.answer.headers, current, nullptr);
}

awaitable<result<opened>> ask_draft_creation(exchange& current, const draft_transfer& transfer) {
  create_upload message = stated_creation(current);
  if (current.header("Upload-Concat"))
    fail(errc::invalid_request,
         "Upload-Concat belongs to tus, and the draft has no concatenation.");
  add_name_and_type(current, message.metadata);
  message.length = transfer.length;
  message.write = stated_first_write(current);
  return ask_create(current, std::move(message));
}

acquire_writer stated_draft_append(const exchange& current, const draft_transfer& transfer) {
  if (transfer.version.types_appends) expect_media_type(current, "application/partial-upload");
  acquire_writer message = stated_append(current, transfer.offset);
  message.length = transfer.length;
  return message;
}

/// A repeated creation gives no writer if the upload has bytes already.
result<snapshot> without_writer(const exchange& current, const snapshot& row) {
  if (current.body_finished() || is_complete(*row)) return row;
  return error{.code = errc::offset_mismatch,
               .message = "The upload with this Idempotency-Key has begun. Resume it.",
               .offset = row->offset};
}

void refuse_stray_fields(const exchange& current) {
  const draft_version& version = version_of(current);
  if (!version.ignores_stray_fields &&
      (current.header("Upload-Offset") || current.header(version.flag) ||
       (current.route == "offset" && current.header("Upload-Length"))))
    fail(errc::invalid_request, "This request may not state an offset, a length or completeness.");
}

}  // namespace

awaitable<void> draft_create(exchange& current) {
  draft_transfer transfer = stated_transfer(current, true);
  result<opened> made = inconsistent_lengths();
  if (settle_length(current, transfer)) made = co_await ask_draft_creation(current, transfer);
  if (!made) co_return co_await refuse_transfer(current, transfer, made.error());
  if (made->writer && transfer.takes_interim) co_await announce_upload(current, *made->row);
  const result<snapshot> fed = made->writer
                                   ? co_await feed_body(current, made.value(), transfer.terms())
                                   : without_writer(current, made->row);
  if (!fed) {
    co_await refuse_transfer(current, transfer, fed.error());
    current.answer.headers.emplace_back("Location", upload_url(current));
    if (current.client_left() && !transfer.takes_interim)
      co_await cancel_unreachable(current, made.value());
    co_return;
  }
  answer_with_url(current);
  add_draft_progress(current, *fed.value());
  if (made->reply) apply_hook_reply(*made->reply, current.answer);
}

awaitable<void> draft_append(exchange& current) {
  draft_transfer transfer = stated_transfer(current, false);
  result<opened> lease = inconsistent_lengths();
  if (settle_length(current, transfer))
    lease = co_await ask_acquire(current, [&] { return stated_draft_append(current, transfer); });
  if (!lease) co_return co_await refuse_transfer(current, transfer, lease.error());
  const result<snapshot> fed = co_await feed_body(current, lease.value(), transfer.terms());
  if (!fed) co_return co_await refuse_transfer(current, transfer, fed.error());
  current.answer.status = transfer.version.append_status;
  if (is_complete(*fed.value())) answer_with_url(current);
  add_draft_progress(current, *fed.value());
}

awaitable<void> draft_offset(exchange& current) {
  refuse_stray_fields(current);
  const snapshot row = (co_await ask_offset(current)).value();
  current.answer.status = 204;
  add_draft_progress(current, *row);
  if (row->length)
    current.answer.headers.emplace_back("Upload-Length", std::to_string(*row->length));
  current.answer.headers.emplace_back("Cache-Control", "no-store");
}

awaitable<void> draft_terminate(exchange& current) {
  refuse_stray_fields(current);
  const result<> ended = co_await ask_cancel(current);
  current.answer.status = 204;
  if (ended.is(errc::gone))
    current.answer = problem(ended.error(), version_of(current).ended_status);
  else
    ended.value();
}

}  // namespace berth::http
