#include "actors/session/appender.hpp"

#include <algorithm>

#include "base/write_priority.hpp"

namespace berth {
namespace {

/// Up to this size, hashing costs less than the trip to a worker.
constexpr std::uint64_t small_bytes = std::uint64_t{64} << 10;
/// Chunks are written in groups of this size. A sender may have several groups unanswered, so the
/// next one arrives while one is written.
constexpr std::uint64_t group_bytes = append_window_bytes / 4;
/// An upload of unknown length reserves quota up to this far ahead, to save transactions.
constexpr std::uint64_t reserve_ahead_bytes = std::uint64_t{64} << 20;
constexpr std::size_t max_queued_chunks = 65536;

}  // namespace

std::uint64_t size_limit(const upload& row, const policy& limits) {
  return std::min(limits.max_size, row.allowed.max_size.value_or(limits.max_size));
}

void expect_fits(const upload& row, const policy& limits, std::uint64_t offset,
                 std::uint64_t size) {
  const std::uint64_t limit = row.length.value_or(size_limit(row, limits));
  if (offset <= limit && size <= limit - offset) return;
  fail(errc::too_large,
       row.length ? "The bytes go past the upload's length of " + std::to_string(limit) + "."
                  : "An upload may have at most " + std::to_string(limit) + " bytes.");
}

appender::appender(store_actor& actor, snapshot row, std::shared_ptr<content_writer> writer,
                   const write_intent& intent)
    : actor_(actor),
      lease_(std::make_shared<lease>(actor, std::move(row))),
      writer_(std::move(writer)),
      hasher_(std::make_shared<stream_hasher>(lease_->row().digest_state, intent.checksums)),
      mutex_(actor),
      received_(lease_->row().offset),
      written_(received_),
      active_at_(actor.env().steady_now()),
      committed_at_(active_at_),
      ends_with_digest_(intent.ends_with_digest) {
  if (intent.size && *intent.size <= small_bytes) small_end_ = received_ + *intent.size;
}

void appender::append(bytes content, reply<done> answer) {
  const result<> fits = catch_failure([&] {
    expect_fits(lease_->row(), actor_.limits(), received_, content.view.size());
    if (received_ - written_ + content.view.size() > append_window_bytes ||
        queue_.size() >= max_queued_chunks)
      fail(errc::overloaded, "Too many appended bytes are unanswered.");
  });
  if (!fits) {
    unanswered_.emplace_back(received_, std::move(answer));
    mark_failed(fits.error());
    actor_.start(write_in_background(shared_from_this()));
    return;
  }
  received_ += content.view.size();
  queue_.push_back(std::move(content));
  active_at_ = actor_.env().steady_now();
  if (received_ == small_end_) {
    answer.deliver(done{});
  } else {
    unanswered_.emplace_back(received_, std::move(answer));
    start_writing();
  }
}

void appender::on_tick() {
  if (!is_open()) return;
  if (!queue_.empty() || checkpoint_is_due()) start_writing();
  if (silence() < actor_.limits().times.lease / 2 && lease_->keep_alive(received_ > renewed_))
    renewed_ = received_;
}

bool appender::can_checkpoint() const {
  const upload& row = lease_->row();
  // Committing the last byte would let recovery finalize a request that may yet prove bad.
  return !hasher_->has_checksums() && written_ > row.offset && row.length != written_;
}

bool appender::checkpoint_is_due() const {
  const upload& row = lease_->row();
  if (!is_open() || !can_checkpoint()) return false;
  return written_ - row.offset >= actor_.limits().checkpoint_bytes ||
         actor_.env().steady_now() - committed_at_ >= actor_.limits().checkpoint_interval;
}

void appender::start_writing() {
  if (state_ != state::idle) return;
  state_ = state::writing;
  actor_.start(write_in_background(shared_from_this()));
}

void appender::mark_failed(error cause) {
  if (has_stopped()) return;
  state_ = state::failed;
  refusal_ = std::move(cause);
  queue_.clear();
}

task<> appender::write_in_background([[maybe_unused]] std::shared_ptr<appender> keep) {
  const auto lock = co_await mutex_.lock();
  const result<> outcome = co_await attempt(write_queued());
  if (!outcome) co_await give_up(outcome.error());
  if (state_ == state::writing) state_ = state::idle;
}

task<> appender::write_queued() {
  while (!has_stopped() && (!queue_.empty() || checkpoint_is_due())) {
    if (checkpoint_is_due()) {
      co_await checkpoint();
      continue;
    }
    co_await write_group();
    for (; !has_stopped() && !unanswered_.empty() && unanswered_.front().first <= written_;
         unanswered_.pop_front())
      unanswered_.front().second.deliver(done{});
  }
  if (has_stopped()) throw failure(*refusal_);
}

task<> appender::write_group() {
  std::uint64_t size = 0;
  auto end = queue_.begin();
  while (end != queue_.end() && size < group_bytes) size += end++->view.size();
  std::vector<bytes> chunks(std::make_move_iterator(queue_.begin()), std::make_move_iterator(end));
  queue_.erase(queue_.begin(), end);
  co_await make_room(size);
  // Such a store only copies to memory, which is not worth a second thread. On one thread, a store
  // that also hashes the bytes can compute its hash together with the upload's.
  if (actor_.env().content.buffers_writes())
    co_await actor_.run(actor_.actors().transfers,
                        [writer = writer_, hasher = hasher_, chunks](const environment&) {
                          hasher->update(chunks, [&] { writer->write(chunks); });
                        });
  else
    co_await write_beside_hashing(std::move(chunks), size);
  written_ += size;
}

task<> appender::write_beside_hashing(std::vector<bytes> chunks, std::uint64_t size) {
  const actor_slot<job_worker>& transfers = actor_.actors().transfers;
  // The write goes first, since it soon waits for the disk and leaves its core to the hash.
  pending<done> written = actor_.run(
      transfers, [writer = writer_, chunks](const environment&) { writer->write(chunks); });
  std::optional<pending<done>> hashed;
  if (size <= small_bytes && !hashing_) {
    hasher_->update(chunks);
  } else {
    hasher_->enqueue(std::move(chunks));
    hashed = actor_.run(transfers, [hasher = hasher_](const environment&) { hasher->hash_next(); });
  }
  co_await written;
  co_await await_hashing();
  hashing_ = std::move(hashed);
  if (size <= small_bytes) co_await await_hashing();
}

task<> appender::await_hashing() {
  if (auto last = std::exchange(hashing_, std::nullopt)) co_await *last;
}

task<> appender::make_room(std::uint64_t size) {
  const std::uint64_t end = written_ + size;
  if (end <= lease_->row().reserved) co_return;
  const auto reserve = [this](std::uint64_t total) {
    return lease_->commit([total](upload& row, timestamp, fencing_token token) {
      rules::reserve(row, token, total);
    });
  };
  const std::uint64_t ahead = std::min(end + std::min(end, reserve_ahead_bytes),
                                       size_limit(lease_->row(), actor_.limits()));
  const result<> generous = co_await attempt(reserve(ahead));
  if (generous.is(errc::quota_exceeded) || generous.is(errc::no_space))
    co_await reserve(end);
  else
    generous.value();
}

task<snapshot> appender::renew() {
  active_at_ = actor_.env().steady_now();
  const auto lock = co_await mutex_.lock();
  if (!is_open()) throw failure(*refusal_);
  result<> outcome = co_await attempt(write_queued());
  if (outcome && can_checkpoint()) {
    outcome = co_await attempt(checkpoint());
  } else if (outcome) {
    const auto extend = [&times = actor_.limits().times](upload& row, timestamp now,
                                                         fencing_token token) {
      rules::renew(row, now, times, token, false);
    };
    outcome = co_await attempt(lease_->commit(extend));
  }
  if (outcome) co_return lease_->committed();
  co_await give_up(outcome.error());
  throw failure(*refusal_);
}

task<> appender::checkpoint() {
  co_await await_hashing();
  std::shared_ptr<content_writer> writer = writer_;
  co_await flush({}, after_flush::checkpoint);
  co_await lease_->commit();
  writer_ = std::move(writer);
  committed_at_ = actor_.env().steady_now();
}

/// Writes and syncs, then stages the commit of the offset and the digest state. Empties `writer_`.
task<flushed> appender::flush(std::vector<bytes> last, after_flush next, bool undo) {
  // A long sync or a truncation would hold up the small files of a shared batch.
  const bool alone =
      undo ? received_ > lease_->row().offset : written_ - lease_->row().offset > 4 * small_bytes;
  const std::shared_ptr<content_writer> writer = std::move(writer_);
  auto work = [writer, last = std::move(last), next, undo](content_batch& batch) {
    if (undo) writer->undo();
    if (!last.empty()) writer->write(last);
    return writer->flush(batch, next);
  };
  const auto in_own_batch = [work, length = lease_->row().length](const environment& env) {
    // An earlier claim would pause the large writes that hold the lanes for which this job waits.
    const write_priority::claim priority(length);
    const std::unique_ptr<content_batch> batch = env.content.begin();
    flushed outcome = work(*batch);
    batch->commit();
    return outcome;
  };
  const write_priority::claim priority(alone ? std::nullopt : lease_->row().length);
  flushed outcome = co_await (alone ? actor_.run(actor_.actors().transfers, in_own_batch)
                                    : actor_.run_durably(std::move(work)));
  const upload& before = lease_->row();
  progress made{.offset = undo ? before.offset : written_,
                .staged = outcome.staged,
                .digest_state = undo ? before.digest_state : hasher_->digest_state()};
  lease_->stage([&times = actor_.limits().times, made = std::move(made), next](
                    upload& row, timestamp now, fencing_token token) {
    rules::advance(row, now, times, token, made);
    if (next != after_flush::checkpoint) rules::release(row, token);
  });
  co_return outcome;
}

task<std::optional<source>> appender::close(release_writer request, error refusal) {
  if (is_open()) {
    state_ = state::closing;
    refusal_ = std::move(refusal);
  }
  const auto lock = co_await mutex_.lock();
  if (is_closed()) throw failure(*refusal_);
  const bool awaits_check =
      hasher_->has_checksums() || (ends_with_digest_ && lease_->row().length == received_);
  const bool keeps =
      request.how != ending::discard && !(request.how == ending::cut && awaits_check);
  const result<std::optional<source>> whole =
      co_await attempt(keeps ? release(std::move(request)) : release_unchanged());
  if (!whole) {
    co_await give_up(whole.error());
    throw failure(*refusal_);
  }
  for (auto& [offset, answer] : std::exchange(unanswered_, {})) answer.deliver(done{});
  state_ = state::closed;
  co_return whole.value();
}

task<std::optional<source>> appender::release(release_writer request) {
  if (has_stopped() || received_ - written_ > small_bytes) co_await write_queued();
  co_await make_room(received_ - written_);
  co_await await_hashing();
  std::vector<bytes> last = std::exchange(queue_, {});
  hasher_->update(last);
  written_ = received_;
  check_ending(request);
  const bool full = request.how == ending::last || lease_->row().length == written_;
  const flushed outcome =
      co_await flush(std::move(last), full ? after_flush::finish : after_flush::release);
  if (request.how == ending::last || !request.client_digest.empty())
    lease_->stage([request, length = written_, &times = actor_.limits().times](
                      upload& row, timestamp now, fencing_token token) {
      rules::declare_digest(row, request.client_digest);
      if (request.how != ending::last) return;
      rules::declare_length(row, length);
      rules::renew(row, now, times, token, false);
    });
  if (!full) co_await lease_->commit();
  co_return outcome.whole;
}

void appender::check_ending(const release_writer& request) {
  const std::vector<checksum> found = hasher_->finish_checksums();
  for (const checksum& stated : request.checksums)
    if (!std::ranges::contains(found, stated))
      fail(errc::checksum_mismatch, "The bytes do not match their checksum, and were dropped.");
  upload trial{.length = lease_->row().length, .client_digest = lease_->row().client_digest};
  rules::declare_digest(trial, request.client_digest);
  if (request.how == ending::last) rules::declare_length(trial, written_);
}

task<std::optional<source>> appender::release_unchanged() {
  queue_.clear();
  co_await flush({}, after_flush::release, true);
  if (!is_finishing(lease_->row())) co_await lease_->commit();
  co_return std::nullopt;
}

/// Records a conflict, and returns the error for the client. A stale writer also finds its files
/// missing, so the conflict is real only if the database still accepts this token.
task<error> appender::record_conflict(error conflict) {
  writer_.reset();
  const result<> recorded =
      co_await attempt(lease_->commit([conflict](upload& row, timestamp now, fencing_token token) {
        rules::mark_conflict(row, now, token, conflict.message);
      }));
  co_return recorded ? conflict : recorded.error();
}

/// Ends a failed writer, with a clean release if that is safe. Otherwise its segment is sealed when
/// the next token is issued.
task<> appender::give_up(error cause) {
  if (!is_closed() && cause.code == errc::content_conflict)
    cause = co_await record_conflict(std::move(cause));
  mark_failed(cause);
  if (!is_closed()) {
    const upload_id id = lease_->row().id;
    const bool fenced = cause.code == errc::stale_token || cause.code == errc::gone;
    actor_.note(cause.code == errc::content_conflict ? probe::conflict : probe::append_failed, id,
                describe(cause));
    if (writer_ && !fenced && cause.code != errc::outcome_unknown) {
      if (co_await attempt(release_unchanged())) (void)co_await attempt(lease_->commit());
    }
    if (is_finishing(*lease_->committed())) tell(actor_.actors().supervisor.get(), escalation{id});
    writer_.reset();
    state_ = state::closed;
  }
  for (auto& [offset, answer] : std::exchange(unanswered_, {})) answer.deliver(*refusal_);
}

}  // namespace berth
