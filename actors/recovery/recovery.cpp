#include "actors/spawn.hpp"

#include <map>
#include <set>

#include "actors/lease.hpp"
#include "actors/publishing.hpp"
#include "actors/recovery/reconciliation.hpp"

namespace berth {
namespace {

constexpr std::size_t max_recoveries = 128;
/// At most this many escalations wait in memory. The scan finds the others when their leases lapse.
constexpr std::size_t max_escalations = 16384;
/// Of the concatenations that await one part, at most this many are joined at once.
constexpr std::size_t max_woken_at_once = 8;

/// Blocks. Finds the content of a PUBLISHING upload. Throws `content_conflict` if something else
/// has its public name.
whereabouts identify_content(const environment& env, const upload& row) {
  expect_same_store(env);
  const whereabouts place = env.content.locate(row);
  if (place == whereabouts::missing) expect_same_store(env);
  if (place == whereabouts::published && digest_of(*env.content.read_published(row)) != row.digest)
    fail(errc::content_conflict, "The published name holds other content than was approved.");
  return place;
}

class recovery final : public store_actor {
 public:
  recovery(caf::scheduled_actor& self, std::shared_ptr<actor_registry> others)
      : store_actor(self, std::move(others)),
        started_at_(env().now()),
        ignores_old_leases_(limits().single_node) {}

  recovery_actor::behavior_type behavior() {
    start(scan());
    return {[this](escalation& m) { escalate(std::move(m.id)); },
            [this](part_finished& m) { start(wake_concatenations(std::move(m.id))); },
            [this](wake_concatenation& m) { (void)launch(wake_one(std::move(m.id))); },
            [this](tick) { on_tick(); }};
  }

 private:
  void escalate(upload_id id) {
    if (escalated_.size() < max_escalations) escalated_.insert(id);
    start_recovery(std::move(id));
  }

  void on_tick() {
    for (const auto& [id, held] : active_)
      if (held) held->keep_alive(false);
    for (const upload_id& id : std::set(escalated_)) start_recovery(id);
    if (!scanning_) start(scan());
    const instant now = env().steady_now();
    if (now >= sweep_at_) start(sweep_sleepers());
    if (now >= reconcile_at_) start(reconcile_staging());
    if (now >= trim_at_ && env().content.needs_trim()) start(trim_journal());
  }

  task<> trim_journal() {
    trim_at_ = instant::max();
    const instant began = env().steady_now();
    const result<> outcome = co_await attempt(run(actors().bulk, [](const environment& env) {
      env.content.trim_journal(std::bind_front(&metadata_store::find, &env.metadata));
    }));
    note(outcome ? probe::journal_trimmed : probe::scan_failed, {},
         outcome ? "" : describe(outcome.error()));
    trim_at_ = began + limits().trim_interval - (limits().tick / 2);
  }

  /// Wakes the concatenations whose wake-up was lost, as when a node died after finishing a part.
  task<> sweep_sleepers() {
    sweep_at_ = instant::max();
    const std::size_t room = max_recoveries - swept_;
    const std::vector<upload_id> ready = co_await find_ready(std::nullopt, room);
    sweep_at_ = env().steady_now() + limits().times.lease;
    sweep_was_full_ = ready.size() == room;
    swept_ += ready.size();
    for (const upload_id& id : ready) start(wake_swept(id));
  }

  task<> wake_swept(upload_id id) {
    const result<> woken = co_await attempt(wake_one(std::move(id)));
    --swept_;
    if (woken && sweep_was_full_ && sweep_at_ != instant::max()) sweep_at_ = instant::min();
  }

  task<std::vector<upload_id>> find_ready(std::optional<upload_id> part, std::size_t limit) {
    const auto ready =
        co_await attempt(run(actors().queries, [part, limit](const environment& env) {
          return env.metadata.ready_to_wake(part, limit);
        }));
    if (ready) co_return ready.value();
    note(probe::scan_failed, {}, describe(ready.error()));
    co_return std::vector<upload_id>{};
  }

  /// Wakes the concatenations that await `part`, or any ended part, a few at a time to limit load.
  task<> wake_concatenations(upload_id part) {
    for (bool any_woke = true; any_woke && !actors().draining;) {
      const std::vector<upload_id> ready = co_await find_ready(part, max_woken_at_once);
      std::vector<pending<done>> woken;
      woken.reserve(ready.size());
      for (const upload_id& id : ready) woken.push_back(launch(wake_one(id)));
      any_woke = false;
      for (const pending<done>& each : woken)
        if (co_await attempt(each)) any_woke = true;
    }
  }

  task<> wake_one(upload_id id) {
    snapshot row = co_await commit(id, [&times = limits().times](upload& row, timestamp now) {
      rules::wake(row, now, times);
    });
    co_await ask(actors().supervisor.get(),
                 admitted<resume_finishing>{.id = id, .request = {std::move(row), true}});
  }

  task<> scan() {
    scanning_ = true;
    const duration ahead = ignores_old_leases_ ? limits().times.lease : duration{};
    const std::size_t limit = ignores_old_leases_ ? max_escalations : max_recoveries;
    const auto due = co_await attempt(run(actors().queries, [ahead, limit](const environment& env) {
      return env.metadata.due(duty::recovery, ahead, limit);
    }));
    scanning_ = false;
    if (!due) co_return note(probe::scan_failed, {}, describe(due.error()));
    const bool at_start = std::exchange(ignores_old_leases_, false);
    for (const snapshot& row : due.value()) {
      if (at_start && row->updated_at < started_at_)
        escalate(row->id);
      else
        start_recovery(row->id);
    }
  }

  task<> reconcile_staging() {
    const bool is_first_pass = std::exchange(reconcile_at_, instant::max()) == instant::min();
    const auto pass = [others = shared_actors(), is_first_pass](const environment& env) {
      reconcile(env, is_first_pass, others->draining);
    };
    const result<> outcome = co_await attempt(run(actors().bulk, pass));
    if (!outcome) note(probe::scan_failed, {}, describe(outcome.error()));
    reconcile_at_ = env().steady_now() + limits().reconcile_interval;
  }

  void start_recovery(upload_id id) {
    if (actors().draining || active_.size() >= max_recoveries) return;
    if (active_.try_emplace(id).second) start(recover(std::move(id)));
  }

  task<> recover(upload_id id) {
    // An escalation comes from the lease's own holder, so it need not wait for the lease to lapse.
    const bool escalated = escalated_.erase(id) > 0;
    const result<snapshot> adopted = co_await attempt(
        commit(id, [&times = limits().times, escalated](upload& row, timestamp now) {
          rules::adopt(row, now, times, escalated);
        }));
    result<> outcome = done{};
    if (!adopted) {
      if (escalated) outcome = adopted.error();
    } else if (adopted.value()->state == upload_state::publishing) {
      const auto held = active_[id] = std::make_shared<lease>(*this, adopted.value());
      outcome = co_await attempt(resolve(*held));
    } else {
      note(probe::recovery_resumed, id);
      outcome =
          co_await attempt(ask(actors().supervisor.get(),
                               admitted<resume_finishing>{.id = id, .request = {adopted.value()}}));
    }
    if (!outcome && is_transient(outcome.error().code) && escalated_.size() < max_escalations) {
      escalated_.insert(id);
      note(probe::recovery_held_in_memory, id, describe(outcome.error()));
    }
    active_.erase(id);
  }

  static bool is_transient(errc code) {
    return code == errc::unavailable || code == errc::outcome_unknown || code == errc::overloaded ||
           code == errc::no_space;
  }

  /// Completes a PUBLISHING upload. If that fails, parks it for an operator or postpones it.
  task<> resolve(lease& held) {
    const result<> outcome = co_await attempt(complete(held));
    if (outcome || outcome.is(errc::stale_token)) co_return;
    const bool undecidable = outcome.is(errc::content_conflict);
    co_await held.commit([undecidable, reason = outcome.error().message](upload& row, timestamp now,
                                                                         fencing_token token) {
      (undecidable ? rules::park : rules::postpone)(row, now, token, reason);
    });
    note(undecidable ? probe::recovery_parked : probe::recovery_postponed, held.row().id,
         describe(outcome.error()));
  }

  task<> complete(lease& held) {
    const snapshot row = held.committed();
    const auto look = [&] {
      return run_for(row->tenant, actors().bulk,
                     [row](const environment& env) { return identify_content(env, *row); });
    };
    whereabouts place = co_await look();
    if (place == whereabouts::staged) {
      const result<> renamed = co_await attempt(publish_source(*this, row));
      // An earlier owner may have published meanwhile. Either way, what has the name is checked.
      place = co_await look();
      if (place == whereabouts::staged) throw failure(renamed ? unanswered() : renamed.error());
      if (renamed) note(probe::recovery_published_source, row->id);
    } else if (place == whereabouts::published) {
      note(probe::recovery_found_published, row->id);
    }
    if (place == whereabouts::missing) {
      co_await held.commit([lag = env().content.max_object_delay()](upload& row, timestamp now,
                                                                    fencing_token token) {
        rules::note_missing(row, now, token, lag);
      });
      if (held.row().state == upload_state::lost)
        co_return note(probe::recovery_found_lost, row->id);
      co_return note(probe::recovery_postponed, row->id, held.row().recovery->last_error);
    }
    co_await run_durably([row](content_batch& batch) { batch.confirm(*row); });
    remove_leftovers(*this, row);
    co_await held.commit(rules::mark_ready);
    note(probe::published, row->id);
  }

  /// The escalations that the database does not record yet.
  std::set<upload_id> escalated_;
  /// The uploads that are being recovered. A PUBLISHING one has its lease here, to keep it alive.
  std::map<upload_id, std::shared_ptr<lease>> active_;
  timestamp started_at_;
  instant reconcile_at_ = instant::min();
  instant trim_at_ = instant::min();
  instant sweep_at_ = instant::min();
  /// How many concatenations that a sweep has woken are still being joined.
  std::size_t swept_ = 0;
  bool sweep_was_full_ = false;
  /// On a single node, this is set until the first scan, since no earlier lease's holder is alive.
  bool ignores_old_leases_;
  bool scanning_ = false;
};

}  // namespace

recovery_actor spawn_recovery(caf::actor_system& system, std::shared_ptr<actor_registry> others) {
  return spawn_actor<recovery_actor, recovery>(system, std::move(others));
}

}  // namespace berth
