#include "actors/session/writer_slot.hpp"

#include "persistence/content/record.hpp"

namespace berth {
namespace {

/// Blocks. Opens a content writer. An unmounted storage gives `wrong_store`, not a conflict (C4).
std::shared_ptr<content_writer> open_staged(const environment& env, const upload& row) {
  auto content = catch_failure([&] { return env.content.open_writer(row); });
  if (content.is(errc::content_conflict)) expect_same_store(env);
  return std::move(content).value();
}

/// Whether the request would leave a new row's length, digest and reserved bytes as they are. It
/// can then use the creation's token, and needs no transaction to change the row.
bool changes_nothing(const upload& row, const acquire_writer& request) {
  return row.length && request.offset.value_or(0) == 0 &&
         request.length.value_or(*row.length) == row.length &&
         request.intent.size.value_or(0) <= *row.length &&
         (request.client_digest.empty() || request.client_digest == row.client_digest);
}

}  // namespace

error superseded() {
  return {.code = errc::stale_token, .message = "A newer request has taken over the upload."};
}

void apply_request(upload& row, const policy& limits, const acquire_writer& request) {
  if (request.offset && *request.offset != row.offset)
    throw failure({.code = errc::offset_mismatch,
                   .message = "The upload is at offset " + std::to_string(row.offset) + ", not " +
                              std::to_string(*request.offset) + ".",
                   .offset = row.offset});
  if (request.length && !row.length) expect_fits(row, limits, 0, *request.length);
  if (request.length) rules::declare_length(row, *request.length);
  rules::declare_digest(row, request.client_digest);
  const std::uint64_t size = request.intent.size.value_or(0);
  if (is_complete(row)) {
    if (size > 0) fail(errc::already_complete, "The upload has all its bytes.");
    if (!row.client_digest.empty() && row.client_digest != row.digest)
      fail(errc::digest_mismatch,
           "The upload is complete, and has another SHA-256 than the one given.");
  } else {
    expect_fits(row, limits, row.offset, size);
    rules::reserve(row, row.token, row.offset + size);
  }
}

std::shared_ptr<appender> writer_slot::holder_of(fencing_token token) const {
  if (row_ && has_ended(*row_)) throw failure(refusal_for(*row_));
  if (!writer_ || writer_->held()->token() != token) {
    session_.note(probe::stale_token_refused, row_ ? row_->id : upload_id{}, "in the mailbox");
    throw failure(superseded());
  }
  if (!writer_->is_open()) throw failure(writer_->refusal());
  return writer_;
}

bool writer_slot::has_live_writer() const {
  return writer_ && writer_->is_open() && writer_->silence() < session_.limits().times.lease;
}

opened writer_slot::lend(std::shared_ptr<content_writer> content, const write_intent& intent) {
  if (session_.actors().draining) throw failure(shutting_down());
  writer_ = std::make_shared<appender>(session_, row_, std::move(content), intent);
  return {.row = row_, .writer = caf::actor_cast<writer_actor>(&session_.self())};
}

task<opened> writer_slot::issue_token(const acquire_writer& request) {
  const bool can_reuse = has_unused_token() && changes_nothing(*row_, request);
  if (auto content = std::exchange(unused_, nullptr); can_reuse) {
    if (co_await keep_creation_token()) co_return lend(std::move(content), request.intent);
  }

  co_await raise_token([&limits = session_.limits(), request](upload& row, timestamp now) {
    rules::acquire(row, now, limits.times, request.take_over);
    if (!row.length && request.length == row.offset) row.history.add(now, closed_without_bytes);
    apply_request(row, limits, request);
  });
  lease issued(session_, row_);
  const auto content = co_await attempt(
      session_.run(session_.actors().openings,
                   [row = row_](const environment& env) { return open_staged(env, *row); }));
  if (content.is(errc::content_conflict)) {
    session_.note(probe::conflict, row_->id, describe(content.error()));
    co_await issued.commit(
        [reason = content.error().message](upload& row, timestamp now, fencing_token token) {
          rules::mark_conflict(row, now, token, reason);
        });
  }
  row_ = issued.committed();
  co_return lend(content.value(), request.intent);
}

task<> writer_slot::fence() {
  row_ = co_await session_.load(row_->id);
  if (row_->writing && !has_unused_token()) co_await raise_token(rules::fence);
}

bool writer_slot::has_unused_token() const {
  return unused_ && row_->token == creation_token;
}

/// Returns whether the creation's token may still be used. In a cluster this commits a lease
/// renewal, since other nodes must see the lease and one of them may have raised the token.
task<bool> writer_slot::keep_creation_token() {
  if (session_.limits().single_node) co_return true;
  const auto renew = [&times = session_.limits().times, token = row_->token](upload& row,
                                                                             timestamp now) {
    rules::renew(row, now, times, token, false);
  };
  const result<snapshot> leased = co_await attempt(session_.commit(row_->id, renew));
  if (leased) row_ = leased.value();
  co_return static_cast<bool>(leased);
}

task<> writer_slot::raise_token(rule raise) {
  const std::uint64_t seals = row_->staged.seals;
  row_ = co_await session_.commit(row_->id, std::move(raise));
  if (row_->staged.seals > seals)
    session_.note(probe::sealed, row_->id, "at offset " + std::to_string(row_->offset));
}

}  // namespace berth
