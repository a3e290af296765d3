#pragma once

#include "actors/registry.hpp"
#include "actors/runtime/actor_state.hpp"

namespace berth {

using rule = std::function<void(upload& row, timestamp now)>;

/// The base of the actors that work with the stores. It reaches them through the workers.
class store_actor : public actor_state {
 public:
  store_actor(caf::scheduled_actor& self, std::shared_ptr<actor_registry> others)
      : actor_state(self), registry_(std::move(others)) {}

  actor_registry& actors() const { return *registry_; }
  const std::shared_ptr<actor_registry>& shared_actors() const { return registry_; }
  const environment& env() const { return registry_->env; }
  const policy& limits() const { return registry_->env.limits; }
  void note(probe what, const upload_id& id, std::string_view detail = {}) const {
    env().watcher.note(what, id, detail);
  }

  /// Applies a rule durably, and gives the row after it.
  pending<snapshot> commit(const upload_id& id, rule apply);
  /// Like `commit`, but nobody waits for the outcome, and a failure is ignored.
  void commit_in_background(const upload_id& id, rule apply);
  /// Reads the row without locking it. Throws `not_found`.
  pending<snapshot> load(const upload_id& id);

  /// Runs blocking work within a tenant's share of a worker. `work` gets the environment, and may
  /// outlive this actor, so it captures by value.
  template <class Work>
  auto run_for(const std::string& tenant, const actor_slot<job_worker>& worker, Work work) {
    return ask_to_run<job>(worker.get(), tenant,
                           [&given = env(), work = std::move(work)] { return work(given); });
  }

  /// Like `run_for`, for this actor's own tenant.
  template <class Work>
  auto run(const actor_slot<job_worker>& worker, Work work) {
    return run_for(tenant_, worker, std::move(work));
  }

  /// Runs `work` with a `content_batch`. The result arrives only after that batch has been made
  /// durable. All tenants share a batch where the store has batches, since that shares its syncs.
  template <class Work>
  auto run_durably(Work work) {
    return ask_to_run<content_job, content_batch&>(
        registry_->syncs.get(), env().content.batch_limit() == 1 ? tenant_ : "", std::move(work));
  }

  /// Reads the rows of a concatenation's parts, in order. A part that does not exist gives null.
  pending<std::vector<snapshot>> find_parts(const std::string& tenant, std::vector<upload_id> ids);

 protected:
  ~store_actor() = default;

  /// Empty for an actor that works for all tenants.
  std::string tenant_;

 private:
  std::shared_ptr<actor_registry> registry_;
};

/// Makes the `ambiguous_completion` error (C8).
error ambiguity(std::string detail = {});

/// Blocks. Throws `wrong_store` unless the database and the storage have the same store id. Call it
/// before deleting anything or declaring it LOST.
void expect_same_store(const environment& env);

/// Brings the row of a published upload in line with the storage, and gives it. A READY upload
/// whose content is gone becomes LOST. It becomes READY again when its content is back and has the
/// recorded SHA-256. Nothing is removed, and a storage that is not mounted changes
/// nothing.
task<snapshot> look_for_published(store_actor& actor, snapshot row);

}  // namespace berth
