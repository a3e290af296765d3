#include "actors/spawn.hpp"

#include <map>
#include <set>

#include "actors/store_actor.hpp"

namespace berth {
namespace {

constexpr std::size_t cleanup_batch = 256;
/// No more batches are started while so many tenants have one under way.
constexpr std::size_t max_busy_tenants = 16;

class cleaner final : public store_actor {
 public:
  using store_actor::store_actor;

  cleaner_actor::behavior_type behavior() {
    return {[this](purge_request& m) { return answer_with(purge(std::move(m.claimed))); },
            [this](tick) {
              for (const std::string& tenant : std::exchange(resting_, {})) busy_.erase(tenant);
              scan_soon();
            }};
  }

 private:
  void scan_soon() {
    needs_scan_ = true;
    if (!std::exchange(scanning_, true)) start(scan());
  }

  /// Starts a batch for each tenant that has uploads due and no batch under way. So one tenant's
  /// backlog does not delay another's cleanup (C14).
  task<> scan() {
    while (std::exchange(needs_scan_, false) && busy_.size() < max_busy_tenants &&
           !actors().draining) {
      const auto due =
          co_await attempt(run(actors().queries, [busy = busy_](const environment& env) {
            return env.metadata.due(duty::cleanup, {}, cleanup_batch, busy);
          }));
      if (!due) {
        note(probe::scan_failed, {}, describe(due.error()));
        break;
      }
      const bool is_full = due->size() == cleanup_batch;
      std::map<std::string, std::vector<snapshot>> batches;
      for (const snapshot& row : due.value()) batches[row->tenant].push_back(row);
      for (auto& [tenant, rows] : batches) {
        busy_.insert(tenant);
        start(run_batch(tenant, std::move(rows), is_full));
      }
      needs_scan_ |= is_full;
    }
    scanning_ = false;
  }

  task<> run_batch(std::string tenant, std::vector<snapshot> due, bool may_have_more) {
    const result<bool> progressed = co_await attempt(clean(std::move(due)));
    if (!progressed) note(probe::scan_failed, {}, describe(progressed.error()));
    if (progressed && progressed.value()) {
      busy_.erase(tenant);
      if (may_have_more) scan_soon();
    } else {
      resting_.push_back(std::move(tenant));
    }
  }

  /// Returns whether any of the uploads was cleaned up.
  task<bool> clean(std::vector<snapshot> due) {
    std::vector<upload_id> forgotten;
    std::vector<pending<done>> sweeps;
    for (const snapshot& row : due) {
      if (row->content_missing)
        sweeps.push_back(launch(look_again(row)));
      else if (row->purged)
        forgotten.push_back(row->id);
      else if (!purging_.contains(row->id))
        sweeps.push_back(launch(sweep(row)));
    }
    std::size_t cleaned = forgotten.size();
    for (const pending<done>& each : sweeps)
      if (co_await attempt(each)) ++cleaned;
    if (!forgotten.empty())
      co_await run(actors().queries,
                   [forgotten](const environment& env) { env.metadata.forget(forgotten); });
    for (const upload_id& id : forgotten) note(probe::forgotten, id);
    co_return cleaned > 0;
  }

  /// Looks again for a LOST upload's content. If that fails, the next look is delayed as if nothing
  /// was found, so that the cleaner can go on to other uploads.
  task<> look_again(snapshot seen) {
    const result<snapshot> found = co_await attempt(look_for_published(*this, seen));
    if (found) co_return;
    note(probe::scan_failed, seen->id, describe(found.error()));
    co_await commit(seen->id, [](upload& row, timestamp now) {
      if (row.content_missing) rules::lose_published(row, now, row.token);
    });
  }

  task<> sweep(snapshot seen) {
    snapshot claimed = co_await commit(
        seen->id,
        [&times = limits().times](upload& row, timestamp now) { rules::claim(row, now, times); });
    if (!has_ended(*seen))
      note(probe::expired, seen->id);
    else if (seen->lease_until != timestamp{})
      note(probe::stale_claim_reclaimed, seen->id);
    co_await purge(std::move(claimed));
  }

  task<> purge(snapshot claimed) {
    if (claimed->kind == upload_kind::part)
      tell(actors().recovery.get(), part_finished{claimed->id});
    const auto place = purging_.insert(claimed->id);
    const result<> outcome = co_await attempt(remove_and_release(claimed));
    purging_.erase(place);
    note(outcome ? probe::purged : probe::purge_failed, claimed->id,
         outcome ? "" : describe(outcome.error()));
    outcome.value();
  }

  task<> remove_and_release(snapshot claimed) {
    const auto remove = [&given = env(), claimed](content_batch& batch) {
      expect_same_store(given);
      batch.remove(*claimed);
    };
    co_await ask_to_run<content_job, content_batch&>(actors().removals.get(), claimed->tenant,
                                                     remove);
    co_await commit(claimed->id,
                    [&times = limits().times, token = claimed->token](upload& row, timestamp now) {
                      rules::finish_cleanup(row, now, times, token);
                    });
  }

  bool scanning_ = false;
  bool needs_scan_ = false;
  /// The tenants that scans leave out, because they have a batch under way or are resting.
  std::set<std::string> busy_;
  /// The tenants whose last batch achieved nothing. They rest until the next tick.
  std::vector<std::string> resting_;
  /// The uploads being removed now. A slow removal can outlast its claim, and must not start twice.
  std::multiset<upload_id> purging_;
};

}  // namespace

cleaner_actor spawn_cleaner(caf::actor_system& system, std::shared_ptr<actor_registry> others) {
  return spawn_actor<cleaner_actor, cleaner>(system, std::move(others));
}

}  // namespace berth
