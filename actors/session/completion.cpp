#include "actors/session/completion.hpp"
#include "persistence/content/record.hpp"

namespace berth {

void completion::start(std::shared_ptr<lease> held, std::optional<source> whole) {
  run_ = std::make_shared<finisher_run>(finisher{session_, std::move(held), std::move(whole)});
  session_.start(finish(run_));
}

task<> completion::finish(std::shared_ptr<finisher_run> run) {
  const result<snapshot>& outcome = run->outcome.emplace(co_await attempt(run->steps.run()));
  ambiguous_ = !outcome && run->steps.is_approved();
  if (outcome) {
    row_ = outcome.value();
  } else if (!outcome.is(errc::stale_token) && !outcome.is(errc::gone)) {
    session_.note(ambiguous_ ? probe::ambiguous_completion : probe::finish_interrupted, row_->id,
                  describe(outcome.error()));
    tell(session_.actors().supervisor.get(), escalation{row_->id});
  }
  state_changed_.wake_all();
  on_end_();
}

task<snapshot> completion::await_outcome(instant until) {
  for (;;) {
    if (!is_running()) {
      const result<snapshot> seen = co_await attempt(session_.load(row_->id));
      // If the database is down, the client still learns of an ambiguous completion or a verdict
      // that this session knows.
      const bool has_verdict = is_complete(*row_) || has_ended(*row_);
      const bool stays_ambiguous = ambiguous_ && !seen.is(errc::not_found);
      if (seen || !(stays_ambiguous || has_verdict)) row_ = seen.value();
      if (seen ? !is_finishing(*row_) : has_verdict) {
        ambiguous_ = false;
        co_return row_;
      }
      if (seen) {
        if (co_await lacks_parts()) co_return row_;
      }
    }
    if (session_.env().steady_now() >= until || session_.actors().draining) {
      if (ambiguous_ || is_ambiguous(*row_)) throw failure(ambiguity());
      throw failure({.code = errc::verifying,
                     .message = "The upload has all its bytes, and is being verified. Ask again.",
                     .upload = row_->id.text()});
    }
    const std::shared_ptr<finisher_run> run = is_running() ? run_ : nullptr;
    co_await state_changed_.wait();
    if (!run || !run->outcome || !*run->outcome) continue;
    // The finisher of a new concatenation has just read the parts, so they need not be read again.
    const snapshot& left = run->outcome->value();
    if (!is_finishing(*left) || (is_asleep(*left) && left->token == creation_token)) co_return left;
  }
}

task<snapshot> completion::await_success(instant until) {
  snapshot row = co_await await_outcome(until);
  if (has_ended(*row) || row->state == upload_state::conflict) throw failure(refusal_for(*row));
  co_return row;
}

task<> completion::await_finisher() {
  while (is_running()) co_await state_changed_.wait();
}

task<bool> completion::lacks_parts() {
  if (row_->kind != upload_kind::concatenation || row_->state != upload_state::uploading)
    co_return false;
  const auto parts = co_await attempt(load_parts(session_, row_));
  const bool lacks = parts && !all_held(parts.value());
  if (!lacks && is_asleep(*row_))
    tell(session_.actors().recovery.get(), wake_concatenation{row_->id});
  co_return lacks && row_->state == upload_state::uploading;
}

void completion::on_tick() {
  if (is_running()) run_->steps.on_tick();
  state_changed_.wake_all();
}

}  // namespace berth
