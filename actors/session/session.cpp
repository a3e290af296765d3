#include "actors/spawn.hpp"

#include "actors/session/completion.hpp"
#include "actors/session/writer_slot.hpp"
#include "messages/authorization.hpp"

namespace berth {
namespace {

/// The most requests that may wait for one upload.
constexpr std::size_t max_waiting_requests = 256;
/// A writer that has neither sent nor released for so long is taken to be gone.
constexpr duration max_silence = std::chrono::hours{1};

class session final : public store_actor {
 public:
  session(caf::scheduled_actor& self, std::shared_ptr<actor_registry> others, upload_id id)
      : store_actor(self, std::move(others)),
        id_(std::move(id)),
        writer_mutex_(*this),
        used_at_(env().steady_now()) {}

  session_actor::behavior_type behavior() {
    return {
        [this](admitted<session_start>& m) { return routed(begin(std::move(m.request))); },
        [this](admitted<acquire_writer>& m) { return routed(acquire(std::move(m))); },
        [this](admitted<query_offset>& m) { return routed(report_offset(std::move(m.who))); },
        [this](admitted<cancel_upload>& m) { return routed(cancel(std::move(m.who))); },
        [this](admitted<resume_finishing>& m) { return routed(resume(std::move(m.request))); },
        [this](drain_request) { return answer_with(drain()); },
        [this](tick) { on_tick(); },
        [this](append_bytes& m) { return append(std::move(m)); },
        [this](renew_lease& m) { return answer_with(counted(renew(m.token))); },
        [this](release_writer& m) { return answer_with(counted(release(std::move(m)))); },
        [this](withdraw_upload& m) { return answer_with(counted(withdraw(m.token))); },
    };
  }

 private:
  // -- requests ----------------------------------------------------------------------------------

  task<opened> begin(session_start start) {
    row_ = start.row;
    tenant_ = row_->tenant;
    if (start.intent) co_return writers_.lend(std::move(start.writer), *start.intent);
    if (!is_finishing(*row_)) {
      writers_.keep_for_first_writer(std::move(start.writer));
      co_return opened{.row = row_};
    }
    if (start.writer) {
      writers_.lend(std::move(start.writer), {});
      co_return opened{.row = co_await release({.token = row_->token})};
    }
    completion_.start(std::make_shared<lease>(*this, row_));
    co_return opened{.row = co_await completion_.await_success(deadline())};
  }

  task<opened> acquire(admitted<acquire_writer> m) {
    co_await authorize(m.who);
    if (row_->kind == upload_kind::concatenation && !has_ended(*row_))
      fail(errc::not_appendable, "A concatenation takes no bytes of its own.");
    for (const instant until = deadline();; co_await completion_.await_success(until)) {
      const auto lock = co_await writer_mutex_.lock();
      if (!m.request.take_over && writers_.has_live_writer())
        fail(errc::lease_held, "Another writer holds the lease.");
      co_await stop_writer(ending::cut, superseded());
      if (completion_.is_undecided()) continue;
      const result<opened> lent = co_await attempt(writers_.issue_token(m.request));
      if (!lent.is(errc::already_complete)) co_return lent.value();
      row_ = co_await load(id_);
      if (!is_complete(*row_)) continue;
      co_return open_complete(m.request);
    }
  }

  /// A complete upload gives no writer, but still refuses a request that contradicts it.
  opened open_complete(const acquire_writer& request) const {
    upload trial = *row_;
    apply_request(trial, limits(), request);
    return {.row = row_};
  }

  task<snapshot> report_offset(principal who) {
    co_await authorize(who);
    for (const instant until = deadline();; (void)co_await completion_.await_outcome(until)) {
      const auto lock = co_await writer_mutex_.lock();
      co_await stop_writer(ending::cut, superseded());
      if (completion_.is_undecided()) continue;
      co_await writers_.fence();
      if (has_ended(*row_) || row_->state == upload_state::conflict)
        fail(errc::gone, refusal_for(*row_).message);
      if (!is_finishing(*row_)) co_return row_;
      if (co_await completion_.lacks_parts()) co_return row_;
    }
  }

  task<> cancel(principal who) {
    co_await authorize(who);
    expect_sees(who, row_.get());
    const auto lock = co_await writer_mutex_.lock();
    writers_.keep_for_first_writer(nullptr);
    // The writer is not told that the upload is gone, since the cancellation may yet fail.
    co_await stop_writer(ending::discard, superseded());
    co_await terminate([who](const upload& row) { expect_may_end(who, row); });
  }

  task<> withdraw(fencing_token token) {
    const auto lock = co_await writer_mutex_.lock();
    // The finisher may not have committed the last bytes yet, so the row may still look unfinished.
    if (completion_.is_running()) throw failure(superseded());
    co_await terminate([token](const upload& row) {
      if (row.token != token || row.state != upload_state::uploading || is_finishing(row))
        throw failure(superseded());
    });
  }

  /// Ends the upload unless `check` throws, and has it purged. The caller holds `writer_mutex_`.
  task<> terminate(std::function<void(const upload&)> check) {
    row_ = co_await commit(id_, [&times = limits().times, check](upload& row, timestamp now) {
      check(row);
      rules::terminate(row, now, times);
    });
    // If the purge fails, the upload stays ended, and the cleaner tries again later.
    (void)co_await attempt(ask(actors().cleaner.get(), purge_request{row_}));
  }

  task<> resume(resume_finishing m) {
    row_ = m.row;
    tenant_ = row_->tenant;
    completion_.start(std::make_shared<lease>(*this, std::move(m.row)));
    if (m.answers_at_end) co_await completion_.await_finisher();
  }

  task<> drain() {
    completion_.on_tick();
    const auto lock = co_await writer_mutex_.lock();
    co_await stop_writer(ending::cut, shutting_down());
    co_await completion_.await_finisher();
  }

  // -- the writer --------------------------------------------------------------------------------

  answered_later<done> append(append_bytes m) {
    reply<done> duty(self());
    const auto writer = catch_failure([&] { return writers_.holder_of(m.token); });
    if (writer)
      writer.value()->append(std::move(m.content), std::move(duty));
    else
      duty.deliver(writer.error());
    return {};
  }

  task<snapshot> renew(fencing_token token) {
    const std::shared_ptr<appender> writer = writers_.holder_of(token);
    co_return co_await writer->renew();
  }

  task<snapshot> release(release_writer m) {
    const std::shared_ptr<appender> writer = writers_.holder_of(m.token);
    {
      const auto lock = co_await writer_mutex_.lock();
      co_await end_lease(writer, std::move(m),
                         {.code = errc::stale_token, .message = "The lease was released."});
      if (!is_finishing(writer->held()->row())) co_return row_;
    }
    const auto run = completion_.latest();
    const std::string own_digest = running_digest(writer->held()->row().digest_state).value();
    const snapshot row = co_await completion_.await_success(deadline());
    if (is_complete(*row) && row->digest == own_digest) co_return row;
    // The last bytes were not committed. Another writer may have finished with its own.
    throw failure(run->outcome && !*run->outcome ? run->outcome->error() : superseded());
  }

  /// Closes the writer, and starts the finisher if all bytes are there. Needs `writer_mutex_`.
  task<> end_lease(std::shared_ptr<appender> writer, release_writer how, error refusal) {
    std::optional<source> whole = co_await writer->close(std::move(how), std::move(refusal));
    row_ = writer->held()->committed();
    if (is_finishing(writer->held()->row())) completion_.start(writer->held(), std::move(whole));
  }

  /// Closes the writer, if one is open. If it cannot release cleanly, its segment is sealed when
  /// the next token is issued. The caller holds `writer_mutex_`.
  task<> stop_writer(ending how, error refusal) {
    if (!has_unclosed_writer()) co_return;
    if (refusal.code == errc::stale_token) note(probe::takeover, id_);
    (void)co_await attempt(end_lease(writers_.current(), {.how = how}, std::move(refusal)));
  }

  bool has_unclosed_writer() const {
    return writers_.current() && !writers_.current()->is_closed();
  }

  task<> drop_silent_writer() {
    const auto lock = co_await writer_mutex_.lock();
    if (!writers_.has_live_writer()) co_await stop_writer(ending::cut, superseded());
  }

  // -- the session's own life --------------------------------------------------------------------

  instant deadline() const { return env().steady_now() + limits().verdict_wait; }

  /// Throws `not_found` unless `who` may resume the upload (C13). Call it before stopping a writer.
  task<> authorize(const principal& who) {
    if (!row_) {
      tenant_ = who.tenant;
      snapshot found = co_await load(id_);
      if (!row_) row_ = std::move(found);
      tenant_ = row_->tenant;
    }
    if (row_->predates_owners && who.is_tied_to_owner() && who.may_resume(*row_))
      row_ = co_await commit(
          id_, [who](upload& row, timestamp) { rules::take_ownership(row, who.owner); });
    if (!who.may_resume(*row_)) fail_no_such_upload();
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
    used_at_ = env().steady_now();
    retire_if_idle();
    co_return std::move(outcome).value();
  }

  void on_tick() {
    const std::shared_ptr<appender> writer = writers_.current();
    if (writer) writer->on_tick();
    if (writer && writer->is_open() && writer->silence() > max_silence &&
        !writer_mutex_.is_locked())
      start(drop_silent_writer());
    completion_.on_tick();
    retire_if_idle();
  }

  void retire_if_idle() {
    if (active_requests_ > 0 || completion_.is_running() || has_unclosed_writer()) return;
    const bool expects_more = row_ && !is_complete(*row_) && !has_ended(*row_) && !is_asleep(*row_);
    if (expects_more && env().steady_now() - used_at_ < limits().session_idle) return;
    tell(actors().supervisor.get(),
         retirement{.id = id_, .session = self().id(), .requests_seen = requests_seen_});
  }

  upload_id id_;
  /// The row as last seen, or null. Other nodes may have changed it since.
  snapshot row_;
  /// A coroutine must hold this mutex to end a lease or issue one.
  async_mutex writer_mutex_;
  writer_slot writers_{*this, row_};
  completion completion_{*this, row_, [this] { retire_if_idle(); }};
  std::uint64_t requests_seen_ = 0;
  std::size_t active_requests_ = 0;
  instant used_at_;
};

}  // namespace

session_actor spawn_session(caf::actor_system& system, std::shared_ptr<actor_registry> others,
                            upload_id id) {
  return spawn_actor<session_actor, session>(system, std::move(others), std::move(id));
}

}  // namespace berth
