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
  /// Likewise, for a rule whose failure changes nothing for the caller.
  void commit_in_background(const upload_id& id, rule apply);
  /// A plain read. Throws `not_found`.
  pending<snapshot> load(const upload_id& id);

  /// `work` gets the environment, and may outlive this actor, so it captures by value.
  template <class Work>
  auto run(const actor_slot<job_worker>& worker, Work work) {
    return ask_to_run<job>(worker.get(),
                           [&given = env(), work = std::move(work)] { return work(given); });
  }

  /// Runs `work` with a `content_batch`. The result arrives only after that batch has been made
  /// durable.
  template <class Work>
  auto run_durably(Work work) {
    return ask_to_run<content_job, content_batch&>(registry_->syncs.get(), std::move(work));
  }

 protected:
  ~store_actor() = default;

 private:
  std::shared_ptr<actor_registry> registry_;
};

/// The error of rule C8.
error ambiguity(std::string detail = {});

/// Blocks. Throws `wrong_store` unless database and storage have the same store id. It comes before
/// anything is deleted or declared LOST.
void expect_same_store(const environment& env);

/// Brings the row of a published upload in line with the storage, and gives it. A READY upload
/// whose content is gone becomes LOST. It becomes READY again when its content is back and has the
/// recorded SHA-256. Nothing is removed, and a storage that is not mounted changes
/// nothing.
task<snapshot> look_for_published(store_actor& actor, snapshot row);

}  // namespace berth
