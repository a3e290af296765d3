#include "actors/session/finisher.hpp"

#include <algorithm>

#include "actors/publishing.hpp"
#include "actors/session/appender.hpp"
#include "actors/spawn.hpp"

namespace berth {
namespace {

/// Whether the error rejects the upload. A size limit or a quota can do so, since a concatenation
/// may learn its length only as it finishes.
bool ends_in_rejection(const error& cause) {
  return is_verdict(cause) || cause.code == errc::too_large || cause.code == errc::quota_exceeded;
}

}  // namespace

task<std::vector<snapshot>> load_parts(store_actor& actor, snapshot whole) {
  std::vector<snapshot> parts = co_await actor.find_parts(whole->tenant, whole->parts);
  for (std::size_t i = 0; i < parts.size(); ++i)
    if (!parts[i] || has_ended(*parts[i]) || parts[i]->state == upload_state::conflict)
      fail_part_gone(whole->parts[i]);
  co_return parts;
}

bool all_held(std::span<const snapshot> parts) {
  return std::ranges::all_of(
      parts, [](const snapshot& part) { return part->state == upload_state::held; });
}

finisher::finisher(store_actor& actor, std::shared_ptr<lease> held, std::optional<source> whole)
    : actor_(actor), lease_(std::move(held)), whole_(std::move(whole)) {}

task<snapshot> finisher::run() {
  const result<> outcome = co_await attempt(take_steps());
  if (pins_) co_await pins_->unpin();
  if (!outcome) co_await record_failure(outcome.error());
  if (lease_->row().kind == upload_kind::part)
    tell(actor_.actors().recovery.get(), part_finished{lease_->row().id});
  if (lease_->row().state == upload_state::publishing) co_await publish();
  co_return lease_->committed();
}

void finisher::on_tick() {
  if (lease_->keep_alive(false) && pins_) pins_->renew_in_background();
}

task<> finisher::take_steps() {
  const upload_kind kind = lease_->row().kind;
  if (kind == upload_kind::part) {
    lease_->stage(
        [idle = actor_.limits().times.idle](upload& row, timestamp now, fencing_token token) {
          rules::hold(row, now, token);
          // A sleeping concatenation counts on a part that finishes meanwhile to last this long.
          rules::outlast(row, now + idle);
        });
    co_return co_await lease_->commit();
  }
  if (lease_->row().state == upload_state::uploading) {
    if (kind == upload_kind::concatenation) {
      parts_ = co_await load_parts(actor_, lease_->committed());
      if (!all_held(parts_)) co_return co_await sleep(std::exchange(parts_, {}));
      co_await gather_parts();
    }
    co_await make_source();
  }
  while (actor_.env().content.needs_preparing(lease_->row())) {
    co_await lease_->commit();
    const prepared next = co_await prepare();
    lease_->stage(
        [next, &times = actor_.limits().times](upload& row, timestamp now, fencing_token token) {
          rules::renew(row, now, times, token, false);
          row.approved_source = next.made;
          if (row.recovery) row.recovery->missing_since.reset();
        });
  }
  co_await verify();
  co_await lease_->commit(rules::approve);
}

/// Records why the upload was not approved: as a rejection, a conflict or a postponement.
task<> finisher::record_failure(error cause) {
  // This token can commit nothing more. If a commit's outcome is unknown, recovery takes over.
  if (cause.code == errc::stale_token || cause.code == errc::gone ||
      cause.code == errc::outcome_unknown)
    throw failure(cause);
  co_await lease_->commit([cause](upload& row, timestamp now, fencing_token token) {
    if (ends_in_rejection(cause))
      rules::reject(row, now, token, cause);
    else if (cause.code == errc::content_conflict)
      rules::mark_conflict(row, now, token, cause.message);
    else if (cause.code == errc::not_found)  // `prepare_source` limits how long this lasts.
      rules::note_missing(row, now, token, duration::max());
    else
      rules::postpone(row, now, token, cause.message);
  });
  const probe what = ends_in_rejection(cause)               ? probe::rejected
                     : cause.code == errc::content_conflict ? probe::conflict
                                                            : probe::check_unanswered;
  actor_.note(what, lease_->row().id, describe(cause));
}

task<> finisher::gather_parts() {
  if (!lease_->row().length) {
    std::uint64_t length = 0;
    for (const snapshot& part : parts_) {
      expect_fits(lease_->row(), actor_.limits(), length, part->offset);
      length += part->offset;
    }
    co_await lease_->commit([length](upload& row, timestamp, fencing_token token) {
      rules::reserve(row, token, length);
      rules::declare_length(row, length);
    });
  }
  // The part that finished last gives the others, and the concatenation, time for the join.
  timestamp until{};
  for (const snapshot& part : parts_) until = std::max(until, part->expires_at);
  if (lease_->row().expires_at < until)
    lease_->stage([until](upload& row, timestamp, fencing_token) { rules::outlast(row, until); });
  pins_ = std::make_shared<part_pins>(actor_);
  co_await pins_->pin(lease_->row().parts, until);
}

/// Leaves the concatenation asleep until its last unfinished part ends. Parts mostly finish in
/// order, so it seldom wakes to find another one missing. It also wakes shortly before it or a
/// finished part would expire, since both must last as long as a part that still receives bytes.
task<> finisher::sleep(std::vector<snapshot> parts) {
  upload_id awaited;
  timestamp needed_until{};
  for (const snapshot& part : parts) {
    if (is_complete(*part)) continue;
    awaited = part->id;
    needed_until = std::max(needed_until, part->expires_at);
  }
  const timestamp now = actor_.env().now();
  const duration idle = actor_.limits().times.idle;
  std::erase_if(parts, [](const snapshot& part) { return !is_complete(*part); });
  parts.push_back(lease_->committed());
  timestamp first_expiry = now + idle;
  std::vector<upload_id> expiring;
  for (const snapshot& each : std::exchange(parts, {})) {
    const bool extends = each->expires_at < std::min(needed_until, now + (idle / 2));
    if (extends) expiring.push_back(each->id);
    first_expiry = std::min(first_expiry, extends ? needed_until : each->expires_at);
  }
  const rule extend = [needed_until](upload& row, timestamp) { rules::outlast(row, needed_until); };
  const auto extended = co_await commit_each(actor_, std::move(expiring), extend);
  for (const result<snapshot>& each : extended) each.value();

  const duration left = first_expiry - now;
  const duration tick = actor_.limits().tick;
  const duration nap = std::max(left - std::max(left / 8, 3 * tick), tick);
  co_await lease_->commit([awaited, nap](upload& row, timestamp at, fencing_token token) {
    rules::await_part(row, token, awaited, at + nap);
  });
  // The part may have finished before the commit, when nobody awaited it yet.
  tell(actor_.actors().recovery.get(), part_finished{awaited});
}

task<prepared> finisher::prepare() {
  const result<prepared> content = co_await attempt(actor_.run(
      actor_.actors().bulk, [row = lease_->committed(), parts = parts_](const environment& env) {
        // A storage that is not mounted must not be taken for a conflict.
        expect_same_store(env);
        return prepare_source(env.content, *row, parts);
      }));
  // If a part was cleaned up after its pin had lapsed, this throws `rejected` instead.
  if (content.is(errc::content_conflict) || content.is(errc::not_found))
    co_await load_parts(actor_, lease_->committed());
  co_return content.value();
}

task<> finisher::make_source() {
  prepared content{.made = whole_.value_or(source{})};
  if (!whole_) {
    co_await lease_->commit();
    content = co_await prepare();
    if (!content.digest.empty()) actor_.note(probe::assembled, lease_->row().id);
    if (pins_) co_await pins_->unpin();
    parts_.clear();
  }
  if (content.digest.empty()) content.digest = running_digest(lease_->row().digest_state).value();
  lease_->stage([content](upload& row, timestamp now, fencing_token token) {
    rules::begin_verifying(row, now, token, content.made, content.digest);
  });
}

task<> finisher::verify() {
  // Without slow checks, VERIFYING and the verdict are committed in one transaction.
  if (has_checks(actor_.env(), lease_->row())) co_await lease_->commit();
  co_await actor_.ask(actor_.actors().verifier.get(),
                      verification{std::make_shared<const upload>(lease_->row())});
}

task<> finisher::publish() {
  result<> outcome = co_await attempt(publish_source(actor_, lease_->committed()));
  if (outcome) remove_leftovers(actor_, lease_->committed());
  if (outcome) outcome = co_await attempt(lease_->commit(rules::mark_ready));
  if (outcome.is(errc::stale_token)) outcome.value();
  if (!outcome) throw failure(ambiguity(describe(outcome.error())));
  actor_.note(probe::published, lease_->row().id);
}

}  // namespace berth
