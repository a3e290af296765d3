#include "actors/session/session.hpp"

#include "actors/session/appender.hpp"
#include "actors/session/finisher.hpp"
#include "persistence/content/record.hpp"

namespace berth {
namespace {

/// Requests that may wait at one upload.
constexpr std::size_t max_waiting_requests = 256;
/// A writer that has neither sent nor released for so long is taken to be gone.
constexpr duration max_silence = std::chrono::hours{1};

error superseded() {
  return {.code = errc::stale_token, .message = "A newer request has taken over the upload."};
}

/// The checks of an `acquire_writer` against the row, and what it adds to the row.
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

class session final : public store_actor {
 public:
  session(caf::scheduled_actor& self, std::shared_ptr<actor_registry> others, upload_id id)
      : store_actor(self, std::move(others)),
        id_(std::move(id)),
        turns_(*this),
        state_changed_(*this),
        used_at_(env().now()) {}

  session_actor::behavior_type behavior() {
    return {
        [this](admitted<session_start>& m) { return routed(begin(std::move(m.request))); },
        [this](admitted<acquire_writer>& m) { return routed(acquire(std::move(m))); },
        [this](admitted<query_offset>& m) { return routed(report_offset(std::move(m.who))); },
        [this](admitted<cancel_upload>& m) { return routed(cancel(std::move(m.who))); },
        [this](admitted<resume_finishing>& m) { return routed(resume(std::move(m.request.row))); },
        [this](drain_request) { return answer_with(drain()); },
        [this](tick) { on_tick(); },
        [this](append_bytes& m) { return append(std::move(m)); },
        [this](renew_lease& m) { return answer_with(counted(renew(m.token))); },
        [this](release_writer& m) { return answer_with(counted(release(std::move(m)))); },
        [this](withdraw_upload& m) { return answer_with(counted(withdraw(m.token))); },
    };
  }

 private:
  /// One run of a finisher, which outlives the request that began it.
  struct finishing {
    finisher steps;
    std::optional<result<snapshot>> outcome;
  };

  // -- requests ----------------------------------------------------------------------------------

  task<opened> begin(session_start start) {
    row_ = start.row;
    if (start.intent) co_return lend(std::move(start.writer), *start.intent);
    if (!is_finishing(*row_)) {
      unused_writer_ = std::move(start.writer);
      co_return opened{.row = row_};
    }
    if (start.writer) {
      lend(std::move(start.writer), {});
      co_return opened{.row = co_await release({.token = row_->token})};
    }
    begin_finishing(std::make_shared<lease>(*this, row_), std::nullopt);
    co_return opened{.row = co_await await_verdict(deadline())};
  }

  task<opened> acquire(admitted<acquire_writer> m) {
    co_await authorize(m.who);
    if (row_->kind == upload_kind::concatenation && !has_ended(*row_))
      fail(errc::not_appendable, "A concatenation takes no bytes of its own.");
    for (const timestamp until = deadline();; co_await await_verdict(until)) {
      const auto turn = co_await turns_.enter();
      if (!m.request.take_over && has_live_writer())
        fail(errc::lease_held, "Another writer holds the lease.");
      co_await stop_writer(ending::cut, superseded());
      if (is_finishing_here() || ambiguous_) continue;
      const result<opened> lent = co_await attempt(issue_token(m.request));
      if (!lent.is(errc::already_complete)) co_return lent.value();
      row_ = co_await load(id_);
      if (!is_complete(*row_)) continue;
      upload trial = *row_;
      apply_request(trial, limits(), m.request);
      co_return opened{.row = row_};
    }
  }

  task<snapshot> report_offset(principal who) {
    co_await authorize(who);
    for (const timestamp until = deadline();; (void)co_await await_outcome(until)) {
      const auto turn = co_await turns_.enter();
      co_await stop_writer(ending::cut, superseded());
      if (is_finishing_here() || ambiguous_) continue;
      co_await fence();
      if (has_ended(*row_) || row_->state == upload_state::conflict)
        fail(errc::gone, refusal_for(*row_).message);
      if (!is_finishing(*row_) || co_await waits_for_parts()) co_return row_;
    }
  }

  task<> cancel(principal who) {
    co_await authorize(who);
    const auto turn = co_await turns_.enter();
    unused_writer_.reset();
    // The writer is not told that the upload is gone, since the claim may yet fail.
    co_await stop_writer(ending::discard, superseded());
    co_await terminate([may_delete = who.has(scope::remove)](const upload& row) {
      if (was_published(row) && !may_delete)
        fail(errc::forbidden, "Deleting a finished upload needs the scope \"remove\".");
    });
  }

  task<> withdraw(fencing_token token) {
    const auto turn = co_await turns_.enter();
    // The row does not show the last bytes until they are approved.
    if (is_finishing_here()) throw failure(superseded());
    co_await terminate([token](const upload& row) {
      if (row.token != token || row.state != upload_state::uploading || is_finishing(row))
        throw failure(superseded());
    });
  }

  /// Needs the turn.
  task<> terminate(std::function<void(const upload&)> check) {
    row_ = co_await commit(id_, [&times = limits().times, check](upload& row, timestamp now) {
      check(row);
      rules::terminate(row, now, times);
    });
    // The claim stands whatever happens to the purge: the cleaner reclaims it.
    (void)co_await attempt(ask(actors().cleaner.get(), purge_request{row_}));
  }

  task<> resume(snapshot adopted) {
    row_ = adopted;
    begin_finishing(std::make_shared<lease>(*this, std::move(adopted)), std::nullopt);
    co_return;
  }

  task<> drain() {
    state_changed_.wake_all();
    const auto turn = co_await turns_.enter();
    co_await stop_writer(ending::cut, shutting_down());
    while (is_finishing_here()) co_await state_changed_.wait();
  }

  // -- the writer --------------------------------------------------------------------------------

  answered_later<done> append(append_bytes m) {
    reply<done> duty(self());
    const auto writer = catch_failure([&] { return holder_of(m.token); });
    if (writer)
      writer.value()->append(std::move(m.content), std::move(duty));
    else
      duty.deliver(writer.error());
    return {};
  }

  task<snapshot> renew(fencing_token token) {
    const std::shared_ptr<appender> writer = holder_of(token);
    co_return co_await writer->renew();
  }

  task<snapshot> release(release_writer m) {
    const std::shared_ptr<appender> writer = holder_of(m.token);
    {
      const auto turn = co_await turns_.enter();
      co_await end_lease(writer, std::move(m),
                         {.code = errc::stale_token, .message = "The lease was released."});
      if (!is_finishing(writer->held()->row())) co_return row_;
    }
    const std::shared_ptr<finishing> run = finishing_;
    const std::string own_digest = running_digest(writer->held()->row().digest_state).value();
    const snapshot row = co_await await_verdict(deadline());
    if (is_complete(*row) && row->digest == own_digest) co_return row;
    // The last bytes were not committed. Another writer may have finished with its own.
    throw failure(run->outcome && !*run->outcome ? run->outcome->error() : superseded());
  }

  /// C3, in the mailbox.
  std::shared_ptr<appender> holder_of(fencing_token token) {
    if (row_ && has_ended(*row_)) throw failure(refusal_for(*row_));
    if (!writer_ || writer_->held()->token() != token) {
      note(probe::stale_token_refused, id_, "in the mailbox");
      throw failure(superseded());
    }
    if (!writer_->is_open()) throw failure(writer_->refusal());
    return writer_;
  }

  bool has_live_writer() const {
    return writer_ && writer_->is_open() && writer_->silence() < limits().times.lease;
  }

  bool has_unused_writer() const { return unused_writer_ && row_->token == creation_token; }

  opened lend(std::shared_ptr<content_writer> content, const write_intent& intent) {
    if (actors().draining) throw failure(shutting_down());
    writer_ = std::make_shared<appender>(*this, row_, std::move(content), intent);
    return {.row = row_, .writer = caf::actor_cast<writer_actor>(&self())};
  }

  task<opened> issue_token(const acquire_writer& request) {
    const bool can_reuse = has_unused_writer() && changes_nothing(request);
    if (auto content = std::exchange(unused_writer_, nullptr);
        can_reuse && co_await keep_creation_token())
      co_return lend(std::move(content), request.intent);
    co_await raise_token([&limits = limits(), request](upload& row, timestamp now) {
      rules::acquire(row, now, limits.times, request.take_over);
      if (!row.length && request.length == row.offset) row.history.add(now, closed_without_bytes);
      apply_request(row, limits, request);
    });
    lease issued(*this, row_);
    const auto content = co_await attempt(run(
        actors().lookups, [row = row_](const environment& env) { return open_staged(env, *row); }));
    if (content.is(errc::content_conflict)) {
      note(probe::conflict, id_, describe(content.error()));
      co_await issued.commit(
          [reason = content.error().message](upload& row, timestamp now, fencing_token token) {
            rules::mark_conflict(row, now, token, reason);
          });
    }
    row_ = issued.committed();
    co_return lend(content.value(), request.intent);
  }

  /// Blocks. Content that a missing mount hides is not in conflict.
  static std::shared_ptr<content_writer> open_staged(const environment& env, const upload& row) {
    auto content = catch_failure([&] { return env.content.open_writer(row); });
    if (content.is(errc::content_conflict)) expect_same_store(env);
    return std::move(content).value();
  }

  /// Whether a request can do with the creation's token.
  bool changes_nothing(const acquire_writer& request) const {
    return row_->length && request.offset.value_or(0) == 0 &&
           request.length.value_or(*row_->length) == row_->length &&
           request.intent.size.value_or(0) <= *row_->length &&
           (request.client_digest.empty() || request.client_digest == row_->client_digest);
  }

  /// Other nodes must see the lease, and may have raised the token.
  task<bool> keep_creation_token() {
    if (limits().single_node) co_return true;
    const result<snapshot> leased = co_await attempt(
        commit(id_, [&times = limits().times, token = row_->token](upload& row, timestamp now) {
          rules::renew(row, now, times, token, false);
        }));
    if (leased) row_ = leased.value();
    co_return static_cast<bool>(leased);
  }

  task<> raise_token(rule raise) {
    const std::uint64_t seals = row_->staged.seals;
    row_ = co_await commit(id_, std::move(raise));
    if (row_->staged.seals > seals)
      note(probe::sealed, id_, "at offset " + std::to_string(row_->offset));
  }

  /// Reads an offset that no writer can move, and no late commit.
  task<> fence() {
    row_ = co_await load(id_);
    if (row_->writing && !has_unused_writer()) co_await raise_token(rules::fence);
  }

  /// Needs the turn.
  task<> end_lease(std::shared_ptr<appender> writer, release_writer how, error refusal) {
    std::optional<source> whole = co_await writer->close(std::move(how), std::move(refusal));
    row_ = writer->held()->committed();
    if (is_finishing(writer->held()->row())) begin_finishing(writer->held(), std::move(whole));
  }

  /// Needs the turn. If the release fails, the next token seals.
  task<> stop_writer(ending how, error refusal) {
    if (!writer_ || writer_->is_closed()) co_return;
    if (refusal.code == errc::stale_token) note(probe::takeover, id_);
    (void)co_await attempt(end_lease(writer_, {.how = how}, std::move(refusal)));
  }

  task<> drop_silent_writer() {
    const auto turn = co_await turns_.enter();
    if (!has_live_writer()) co_await stop_writer(ending::cut, superseded());
  }

  // -- the verdict -------------------------------------------------------------------------------

  bool is_finishing_here() const { return finishing_ && !finishing_->outcome; }

  void begin_finishing(std::shared_ptr<lease> held, std::optional<source> whole) {
    finishing_ =
        std::make_shared<finishing>(finishing{.steps = {*this, std::move(held), std::move(whole)}});
    start(finish(finishing_));
  }

  task<> finish(std::shared_ptr<finishing> run) {
    const result<snapshot>& outcome = run->outcome.emplace(co_await attempt(run->steps.run()));
    ambiguous_ = !outcome && run->steps.is_approved();
    if (outcome) {
      row_ = outcome.value();
    } else if (!outcome.is(errc::stale_token) && !outcome.is(errc::gone)) {
      note(ambiguous_ ? probe::ambiguous_completion : probe::finish_interrupted, id_,
           describe(outcome.error()));
      tell(actors().supervisor.get(), escalation{id_});
    }
    state_changed_.wake_all();
    retire_if_idle();
  }

  timestamp deadline() const { return env().now() + limits().verdict_wait; }

  /// Waits until the upload is not finishing, or waits for its parts. This only observes: the work
  /// is the finisher's, here or on another node, or recovery's.
  task<snapshot> await_outcome(timestamp until) {
    for (;;) {
      if (!is_finishing_here()) {
        const result<snapshot> seen = co_await attempt(load(id_));
        // A database that is down hides neither an ambiguous completion nor a known verdict.
        const bool has_verdict = is_complete(*row_) || has_ended(*row_);
        const bool stays_ambiguous = ambiguous_ && !seen.is(errc::not_found);
        if (seen || !(stays_ambiguous || has_verdict)) row_ = seen.value();
        if (seen ? !is_finishing(*row_) : has_verdict) {
          ambiguous_ = false;
          co_return row_;
        }
        if (seen && co_await waits_for_parts()) co_return row_;
      }
      if (env().now() >= until || actors().draining) {
        if (ambiguous_ || is_ambiguous(*row_)) throw failure(ambiguity());
        throw failure({.code = errc::verifying,
                       .message = "The upload has all its bytes, and is being verified. Ask again.",
                       .upload = id_.text()});
      }
      const std::shared_ptr<finishing> run = is_finishing_here() ? finishing_ : nullptr;
      co_await state_changed_.wait();
      if (run && run->outcome && *run->outcome && !is_finishing(*run->outcome->value()))
        co_return run->outcome->value();
    }
  }

  /// Like `await_outcome`, but a verdict against the upload is an error.
  task<snapshot> await_verdict(timestamp until) {
    snapshot row = co_await await_outcome(until);
    if (has_ended(*row) || row->state == upload_state::conflict) throw failure(refusal_for(*row));
    co_return row;
  }

  task<bool> waits_for_parts() {
    if (row_->kind != upload_kind::concatenation || row_->state != upload_state::uploading)
      co_return false;
    const auto parts = co_await attempt(load_parts(*this, row_->parts));
    co_return parts && !all_held(parts.value()) && row_->state == upload_state::uploading;
  }

  // -- the session's own life --------------------------------------------------------------------

  /// Comes before anything that could disturb the owner's writer.
  task<> authorize(const principal& who) {
    if (!row_) {
      snapshot found = co_await load(id_);
      if (!row_) row_ = std::move(found);
    }
    if (!who.sees(*row_)) fail_not_found();
  }

  template <class T>
  answered_later<or_done<T>> routed(task<T> work) {
    ++requests_seen_;
    return answer_with(counted(std::move(work), max_waiting_requests));
  }

  template <class T>
  task<or_done<T>> counted(task<T> work, std::size_t limit = SIZE_MAX) {
    if (active_requests_ >= limit)
      fail(errc::overloaded, "Too many requests wait for this upload.");
    ++active_requests_;
    auto outcome = co_await attempt(std::move(work));
    --active_requests_;
    used_at_ = env().now();
    retire_if_idle();
    co_return std::move(outcome).value();
  }

  void on_tick() {
    if (writer_) writer_->on_tick();
    if (writer_ && writer_->is_open() && writer_->silence() > max_silence && !turns_.taken())
      start(drop_silent_writer());
    if (is_finishing_here()) finishing_->steps.on_tick();
    state_changed_.wake_all();
    retire_if_idle();
  }

  void retire_if_idle() {
    if (active_requests_ > 0 || is_finishing_here() || (writer_ && !writer_->is_closed())) return;
    const bool expects_more = row_ && !is_complete(*row_) && !has_ended(*row_);
    if (expects_more && env().now() - used_at_ < limits().session_idle) return;
    tell(actors().supervisor.get(),
         retirement{.id = id_, .session = self().id(), .requests_seen = requests_seen_});
  }

  upload_id id_;
  /// The row as last seen, or null. Other nodes may have changed it since.
  snapshot row_;
  /// Whoever has the turn may end a lease or issue one.
  async_mutex turns_;
  /// Woken by each tick, and by the end of a finisher.
  async_condition state_changed_;
  /// The latest writer. A closed one stays, to repeat why it ended.
  std::shared_ptr<appender> writer_;
  /// Under the creation's token, which no writer has used yet.
  std::shared_ptr<content_writer> unused_writer_;
  std::shared_ptr<finishing> finishing_;
  bool ambiguous_ = false;
  std::uint64_t requests_seen_ = 0;
  std::size_t active_requests_ = 0;
  timestamp used_at_;
};

}  // namespace

session_actor spawn_session(caf::actor_system& system, std::shared_ptr<actor_registry> others,
                            upload_id id) {
  return spawn_actor<session_actor, session>(system, std::move(others), std::move(id));
}

}  // namespace berth
