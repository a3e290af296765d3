#include "messages/lifecycle.hpp"

#include <algorithm>

#include <utility>
#include "base/digest.hpp"
#include "base/encoding.hpp"

namespace berth {

error refusal_for(const upload& row) {
  if (row.state == upload_state::rejected || row.state == upload_state::conflict) {
    const verdict outcome = row.outcome.value_or(verdict{});
    return {.code = outcome.code, .message = outcome.reason};
  }
  return {.code = errc::gone, .message = "The upload is " + std::string(name_of(row.state)) + "."};
}

namespace rules {
namespace {

/// This limits the size of a row, and the number of staged files of one upload.
constexpr std::size_t max_segments = 4096;

void expect_alive(const upload& row) {
  if (has_ended(row) || row.state == upload_state::conflict) throw failure(refusal_for(row));
}

void expect_token(const upload& row, fencing_token token) {
  if (row.token == token) return;
  expect_alive(row);
  fail(errc::stale_token, "A newer request has taken over the upload.");
}

void expect_owner(const upload& row, fencing_token token, upload_state state) {
  expect_token(row, token);
  expect_alive(row);
  if (row.state != state)
    fail(errc::stale_token, "The upload is " + std::string(name_of(row.state)) + " by now.");
}

void expect_finishing(const upload& row) {
  expect_alive(row);
  if (!is_finishing(row)) fail(errc::not_ready, "The upload is not waiting to be finished.");
}

void expect_client_digest(const upload& row, const std::string& digest) {
  if (!row.client_digest.empty() && row.client_digest != digest)
    fail(errc::digest_mismatch, "The content's SHA-256 is " + to_hex(digest) + ", not " +
                                    to_hex(row.client_digest) + " as the client stated.");
}

void expect_queued(const upload& row) {
  if (!row.recovery) fail(errc::not_found, "The upload is not in the recovery queue.");
}

void enter(upload& row, timestamp now, upload_state state, std::string_view detail = {}) {
  row.state = state;
  row.updated_at = now;
  row.recovery.reset();
  row.history.add(now, name_of(state), detail);
}

void seal(upload& row, timestamp now) {
  auto& segments = row.staged.segments;
  // No writer has used the token of the creation, so there is nothing to seal.
  if (segments.empty() && row.lease_until == timestamp{}) return;
  if (!segments.empty()) segments.back().sealed = true;
  std::erase_if(segments, [](const segment& each) { return each.length == 0; });
  ++row.staged.seals;
  row.history.add(now, "sealed", "at offset " + std::to_string(row.offset));
}

void raise_token(upload& row, timestamp now) {
  if (row.writing) seal(row, now);
  row.token = next(row.token);
  row.awaited_part = {};
  row.writing = false;
  row.lease_until = {};
  row.updated_at = now;
}

/// Enters a final state and raises the token, so that no writer or finisher can commit afterwards.
void end(upload& row, timestamp now, upload_state state, std::string_view detail = {}) {
  row.writing = false;
  // A rejected upload keeps its idempotency key. A client that repeats the creation then learns of
  // the rejection, and does not send the file again.
  if (state != upload_state::rejected) row.idempotency_key.clear();
  raise_token(row, now);
  enter(row, now, state, detail);
}

recovery_entry& queue_entry(upload& row, timestamp now) {
  return row.recovery ? *row.recovery : row.recovery.emplace(recovery_entry{.since = now});
}

}  // namespace

void create(upload& row, timestamp now, const lifetimes& times) {
  row.token = fencing_token{1};
  row.writing = row.kind != upload_kind::concatenation;
  row.reserved = std::max(row.reserved, row.length.value_or(0));
  row.created_at = now;
  row.expires_at = now + (row.writing ? std::min(times.unstarted, times.idle) : times.idle);
  if (is_finishing(row)) row.lease_until = now + times.lease;
  enter(row, now, upload_state::uploading);
}

void take_ownership(upload& row, const std::string& owner) {
  if (std::exchange(row.predates_owners, false)) row.owner = owner;
}

void acquire(upload& row, timestamp now, const lifetimes& times, bool take_over) {
  expect_alive(row);
  if (row.kind == upload_kind::concatenation)
    fail(errc::not_appendable, "A concatenation takes no bytes of its own.");
  if (row.state != upload_state::uploading || is_finishing(row))
    fail(errc::already_complete, "The upload has all its bytes.");
  if (!take_over && row.writing && row.lease_until > now)
    fail(errc::lease_held, "Another writer holds the lease.");
  if (row.staged.segments.size() >= max_segments)
    fail(errc::too_large, "The upload was broken off uncleanly too often. Start a new one.");
  raise_token(row, now);
  row.writing = true;
  row.lease_until = now + times.lease;
}

void fence(upload& row, timestamp now) {
  if (row.writing) raise_token(row, now);
}

void declare_length(upload& row, std::uint64_t length) {
  if (row.length && *row.length != length)
    fail(errc::length_mismatch, "The upload's length is " + std::to_string(*row.length) + ", not " +
                                    std::to_string(length) + ".");
  if (length < row.offset)
    fail(errc::length_mismatch, "The upload already has " + std::to_string(row.offset) +
                                    " bytes, more than the stated length.");
  row.length = length;
  row.reserved = length;
}

void declare_digest(upload& row, const std::string& digest) {
  if (digest.empty()) return;
  if (!row.client_digest.empty() && row.client_digest != digest)
    fail(errc::invalid_request, "The digest differs from the one given earlier for this upload.");
  row.client_digest = digest;
}

void reserve(upload& row, fencing_token token, std::uint64_t bytes) {
  expect_owner(row, token, upload_state::uploading);
  if (!row.length) row.reserved = std::max(row.reserved, bytes);
}

void renew(upload& row, timestamp now, const lifetimes& times, fencing_token token, bool active) {
  expect_token(row, token);
  row.lease_until = now + times.lease;
  if (active) row.expires_at = now + times.idle;
}

void advance(upload& row, timestamp now, const lifetimes& times, fencing_token token,
             const progress& made) {
  expect_owner(row, token, upload_state::uploading);
  renew(row, now, times, token, made.offset > row.offset);
  row.offset = made.offset;
  row.staged = made.staged;
  row.digest_state = made.digest_state;
  row.updated_at = now;
}

void release(upload& row, fencing_token token) {
  expect_owner(row, token, upload_state::uploading);
  row.writing = false;
  if (!row.length) row.reserved = row.offset;
  if (!is_finishing(row)) row.lease_until = {};
}

void mark_conflict(upload& row, timestamp now, fencing_token token, const std::string& reason) {
  expect_token(row, token);
  expect_alive(row);
  row.outcome = {.code = errc::content_conflict, .reason = printable(reason)};
  end(row, now, upload_state::conflict, reason);
}

void hold(upload& row, timestamp now, fencing_token token) {
  expect_owner(row, token, upload_state::uploading);
  expect_finishing(row);
  const std::string digest = running_digest(row.digest_state).value();
  expect_client_digest(row, digest);
  row.digest = digest;
  enter(row, now, upload_state::held);
}

void pin(upload& row, timestamp now, const lifetimes& times, bool first) {
  expect_alive(row);
  if (row.state != upload_state::held) fail(errc::not_ready, "A part is not finished.");
  if (row.pinned_until <= now) row.pins = 0;
  if (first || row.pins == 0) ++row.pins;
  row.pinned_until = now + times.lease;
}

void unpin(upload& row) {
  if (row.pins > 0) --row.pins;
  if (row.pins == 0) row.pinned_until = {};
}

void await_part(upload& row, fencing_token token, const upload_id& part, timestamp until) {
  expect_owner(row, token, upload_state::uploading);
  row.awaited_part = part;
  row.lease_until = until;
}

void wake(upload& row, timestamp now, const lifetimes& times) {
  if (!is_asleep(row)) fail(errc::lease_held, "The concatenation is awake already.");
  adopt(row, now, times, true);
}

void outlast(upload& row, timestamp until) {
  if (can_expire(row)) row.expires_at = std::max(row.expires_at, until);
}

void begin_verifying(upload& row, timestamp now, fencing_token token, const source& made,
                     const std::string& digest) {
  expect_owner(row, token, upload_state::uploading);
  if (row.length != made.length)
    fail(errc::content_conflict, "The staged content does not have the declared length.");
  if (row.kind != upload_kind::concatenation && digest != running_digest(row.digest_state).value())
    fail(errc::content_conflict, "The staged content differs from the bytes that were received.");
  expect_client_digest(row, digest);
  row.offset = made.length;
  row.digest = digest;
  row.digest_state.clear();
  row.approved_source = made;
  enter(row, now, upload_state::verifying);
}

void approve(upload& row, timestamp now, fencing_token token) {
  expect_owner(row, token, upload_state::verifying);
  enter(row, now, upload_state::publishing);
}

void reject(upload& row, timestamp now, fencing_token token, const error& cause) {
  expect_token(row, token);
  expect_finishing(row);
  if (row.state == upload_state::publishing) fail(errc::stale_token, "The upload is approved.");
  row.outcome = {.code = cause.code, .reason = printable(cause.message)};
  end(row, now, upload_state::rejected, cause.message);
}

void mark_ready(upload& row, timestamp now, fencing_token token) {
  expect_owner(row, token, upload_state::publishing);
  row.lease_until = {};
  enter(row, now, upload_state::ready, row.recovery ? "by recovery" : "");
}

void adopt(upload& row, timestamp now, const lifetimes& times, bool force) {
  expect_finishing(row);
  if (row.recovery && row.recovery->parked) fail(errc::lease_held, "The upload is parked.");
  if (!force && row.lease_until > now) fail(errc::lease_held, "Another node finishes the upload.");
  raise_token(row, now);
  row.lease_until = now + times.lease;
  if (row.state == upload_state::publishing && !row.recovery) {
    queue_entry(row, now);
    row.history.add(now, "ambiguous", "the publish was begun, and READY was not recorded");
  }
}

void postpone(upload& row, timestamp now, fencing_token token, const std::string& reason) {
  constexpr duration first_delay{500};
  constexpr duration longest_delay{30'000};
  expect_token(row, token);
  expect_finishing(row);
  recovery_entry& entry = queue_entry(row, now);
  if (entry.last_error != printable(reason)) row.history.add(now, "postponed", reason);
  entry.last_error = printable(reason);
  row.lease_until =
      now + std::min(longest_delay, first_delay * (1 << std::min(entry.attempts, 8U)));
  ++entry.attempts;
}

void note_missing(upload& row, timestamp now, fencing_token token, duration lag) {
  const timestamp since = row.recovery ? row.recovery->missing_since.value_or(now) : now;
  if (now - since >= lag) return mark_lost(row, now, token);
  postpone(row, now, token, "The content is missing, and may yet appear.");
  row.recovery->missing_since = since;
}

void park(upload& row, timestamp now, fencing_token token, const std::string& reason) {
  expect_owner(row, token, upload_state::publishing);
  recovery_entry& entry = queue_entry(row, now);
  entry.parked = true;
  entry.last_error = printable(reason);
  row.history.add(now, "parked", reason);
}

void mark_lost(upload& row, timestamp now, fencing_token token) {
  expect_owner(row, token, upload_state::publishing);
  row.outcome = {.code = errc::gone, .reason = "The content vanished before it was published."};
  end(row, now, upload_state::lost, row.outcome->reason);
}

void retry_recovery(upload& row, timestamp now, const std::string& who) {
  expect_queued(row);
  raise_token(row, now);
  recovery_entry& entry = queue_entry(row, now);
  entry.parked = false;
  entry.attempts = 0;
  row.history.add(now, "retried", "by " + who);
}

void abandon_recovery(upload& row, timestamp now, const std::string& who) {
  expect_queued(row);
  row.history.add(now, "abandoned", "by " + who);
  row.outcome = {.code = errc::gone, .reason = "An operator abandoned its recovery."};
  end(row, now, upload_state::lost);
}

void lose_published(upload& row, timestamp now, fencing_token token) {
  if (!row.content_missing) {
    expect_owner(row, token, upload_state::ready);
    row.outcome = {.code = errc::gone, .reason = "The published content is missing."};
    end(row, now, upload_state::lost, row.outcome->reason);
    row.purged = row.content_missing = true;
  }
  row.expires_at = now + std::max<duration>((now - row.updated_at) / 4, std::chrono::seconds{5});
}

void restore_published(upload& row, timestamp now, fencing_token token) {
  expect_token(row, token);
  if (!row.content_missing) fail(errc::stale_token, "The upload's content is not missing.");
  row.purged = row.content_missing = false;
  row.outcome.reset();
  enter(row, now, upload_state::ready, "the content is back");
}

void terminate(upload& row, timestamp now, const lifetimes& times) {
  if (has_ended(row) && !row.content_missing)
    fail(errc::gone, "The upload is " + std::string(name_of(row.state)) + ".");
  if (row.state == upload_state::publishing)
    fail(is_ambiguous(row) ? errc::ambiguous_completion : errc::verifying,
         "The upload is being published. It can be deleted after that.");
  if (row.pinned_until > now) fail(errc::lease_held, "A concatenation is reading this part.");
  // An upload in CONFLICT or with missing content has already given back its quota.
  if (row.state == upload_state::conflict || row.content_missing) row.reserved = 0;
  end(row, now, was_published(row) ? upload_state::deleted : upload_state::cancelled);
  row.purged = row.content_missing = false;
  row.lease_until = now + times.lease;
}

void claim(upload& row, timestamp now, const lifetimes& times) {
  const std::optional<timestamp> due_at = cleanup_due_at(row);
  if (row.purged || !due_at || *due_at > now) fail(errc::lease_held, "The upload is in use.");
  if (row.state == upload_state::conflict) row.reserved = 0;
  if (has_ended(row))
    raise_token(row, now);
  else
    end(row, now, upload_state::expired);
  row.lease_until = now + times.lease;
}

void finish_cleanup(upload& row, timestamp now, const lifetimes& times, fencing_token token) {
  if (row.token != token || !has_ended(row))
    fail(errc::stale_token, "Another cleaner has claimed the upload.");
  row.purged = true;
  row.staged = {};
  row.approved_source.reset();
  row.digest_state.clear();
  row.expires_at = now + times.history;
  row.updated_at = now;
  row.history.add(now, "purged");
}

}  // namespace rules
}  // namespace berth
