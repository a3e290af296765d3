#include "actors/lease.hpp"

#include "base/write_priority.hpp"

namespace berth {

lease::lease(store_actor& actor, snapshot row)
    : actor_(actor),
      token_(row->token),
      committed_(std::move(row)),
      renewed_at_(committed_->lease_until == timestamp{}
                      ? std::nullopt
                      : std::optional(actor.env().steady_now())) {}

void lease::stage(fenced_rule next) {
  if (!pending_) pending_ = std::make_unique<upload>(*committed_);
  next(*pending_, actor_.env().now(), token_);
  staged_.push_back(std::move(next));
}

task<> lease::commit() {
  if (staged_.empty()) co_return;
  committing_ = true;
  const write_priority::claim priority(committed_->length);
  rule all = [staged = std::exchange(staged_, {}), token = token_](upload& row, timestamp now) {
    for (const fenced_rule& each : staged) each(row, now, token);
  };
  const result<snapshot> after = co_await attempt(actor_.commit(committed_->id, std::move(all)));
  committing_ = false;
  pending_.reset();
  if (after.is(errc::stale_token))
    actor_.note(probe::stale_token_refused, committed_->id, "by the database");
  if (after.value()->lease_until != committed_->lease_until)
    renewed_at_ = actor_.env().steady_now();
  committed_ = after.value();
}

task<> lease::commit(fenced_rule last) {
  staged_.push_back(std::move(last));
  return commit();
}

bool lease::keep_alive(bool bytes_arrived) {
  const lifetimes& times = actor_.limits().times;
  const instant now = actor_.env().steady_now();
  if (committing_ || (renewed_at_ && now - *renewed_at_ < times.lease / 3)) return false;
  renewed_at_ = now;
  const auto renew = [&times, token = token_, bytes_arrived](upload& row, timestamp at) {
    rules::renew(row, at, times, token, bytes_arrived);
  };
  actor_.commit_in_background(committed_->id, renew);
  return true;
}

}  // namespace berth
