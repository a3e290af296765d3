#include "actors/spawn.hpp"

#include <caf/send.hpp>
#include <map>

#include "actors/delivery_slots.hpp"
#include "actors/store_actor.hpp"
#include "actors/workers/workers.hpp"

namespace berth {
namespace {

class supervisor final : public store_actor {
 public:
  supervisor(caf::scheduled_actor& self, std::shared_ptr<actor_registry> others)
      : store_actor(self, std::move(others)) {
    actor_registry& all = actors();
    all.supervisor.set(caf::actor_cast<supervisor_actor>(&self));
    // A store that takes no batches is reached over the network, where many requests at once hide
    // the delay.
    const std::size_t batch_limit = env().content.batch_limit();
    const bool distant = batch_limit == 1;
    spawn_supervised(
        all.changes, spawn_metadata_worker, env(),
        worker_shape{.lanes = 1, .batch_limit = 512, .after_batch = [others = shared_actors()] {
                       if (others->env.listener != nullptr)
                         tell(others->notifier.get(), changes_committed{});
                     }});
    spawn_supervised(all.syncs, spawn_content_worker, env(),
                     worker_shape{.lanes = distant ? 32U : 2U, .batch_limit = batch_limit});
    spawn_supervised(all.lookups, spawn_job_worker, env(),
                     worker_shape{.lanes = distant ? 32U : 2U, .batch_limit = batch_limit});
    spawn_supervised(all.removals, spawn_content_worker, env(),
                     worker_shape{.lanes = distant ? 16U : 4U, .batch_limit = batch_limit});
    spawn_supervised(all.openings, spawn_job_worker, env(),
                     worker_shape{.lanes = distant ? 32U : 2U, .batch_limit = batch_limit});
    // Even with extra lanes, this worker leaves database connections for short reads and commits.
    spawn_supervised(all.scans, spawn_job_worker, env(),
                     worker_shape{.lanes = 2, .queue_limit = 4096});
    spawn_supervised(all.transfers, spawn_job_worker, env(),
                     worker_shape{.lanes = limits().transfer_concurrency});
    spawn_supervised(all.bulk, spawn_job_worker, env(),
                     worker_shape{.lanes = limits().transfer_concurrency});
    spawn_supervised(all.downloads, spawn_job_worker, env(),
                     worker_shape{.lanes = 32, .queue_limit = 4096});
    spawn_supervised(all.checks, spawn_job_worker, env(),
                     worker_shape{.lanes = limits().check_concurrency});
    spawn_supervised(all.queries, spawn_job_worker, env(),
                     worker_shape{.lanes = 32, .queue_limit = 4096});
    spawn_supervised(all.hooks, spawn_job_worker, env(),
                     worker_shape{.lanes = 32, .queue_limit = 4096});
    spawn_supervised(all.deliveries, spawn_job_worker, env(),
                     worker_shape{.lanes = delivery_slots::total + 1});
    spawn_supervised(all.notifier, spawn_notifier, shared_actors());
    spawn_supervised(all.verifier, spawn_verifier, shared_actors());
    spawn_supervised(all.cleaner, spawn_cleaner, shared_actors());
    spawn_supervised(all.admission, spawn_admission, shared_actors());
    spawn_supervised(all.recovery, spawn_recovery, shared_actors());
  }

  ~supervisor() {
    for (const member& each : members_) caf::anon_send_exit(each.actor, caf::exit_reason::kill);
    for (const auto& [id, each] : sessions_)
      caf::anon_send_exit(each.actor, caf::exit_reason::kill);
  }

  supervisor_actor::behavior_type behavior() {
    self().set_down_handler([this](caf::down_msg& down) { replace(down); });
    for (const member& each : members_) self().monitor(each.actor);
    schedule_tick();
    return {
        [this](admitted<session_start>& m) { return route<opened>(std::move(m)); },
        [this](admitted<acquire_writer>& m) { return route<opened>(std::move(m)); },
        [this](admitted<query_offset>& m) { return route<snapshot>(std::move(m)); },
        [this](admitted<cancel_upload>& m) { return route<done>(std::move(m)); },
        [this](admitted<resume_finishing>& m) { return route<done>(std::move(m)); },
        [this](drain_request) { return answer_with(drain()); },
        [this](tick) { on_tick(); },
        [this](escalation& m) { tell(actors().recovery.get(), std::move(m)); },
        [this](retirement& m) { retire(m); },
    };
  }

 private:
  struct member {
    std::function<caf::actor()> spawn;
    caf::actor actor;
  };
  struct active_session {
    session_actor actor;
    std::uint64_t requests_routed = 0;
  };

  template <class Handle, class Spawn, class Given, class... Shape>
  void spawn_supervised(actor_slot<Handle>& place, Spawn spawn, const Given& given,
                        Shape... shape) {
    const auto fill = [this, &place, spawn, &given, shape...] {
      const Handle spawned = spawn(self().home_system(), given, shape...);
      place.set(spawned);
      return caf::actor_cast<caf::actor>(spawned);
    };
    members_.push_back({.spawn = fill, .actor = fill()});
  }

  void replace(const caf::down_msg& down) {
    for (member& each : members_) {
      if (each.actor.address() != down.source) continue;
      note(probe::actor_crashed, {}, caf::to_string(down.reason));
      each.actor = each.spawn();
      self().monitor(each.actor);
    }
    const auto crashed = std::ranges::find_if(
        sessions_, [&](const auto& entry) { return entry.second.actor.address() == down.source; });
    if (crashed == sessions_.end()) return;
    note(probe::actor_crashed, crashed->first, caf::to_string(down.reason));
    tell(actors().recovery.get(), escalation{crashed->first});
    sessions_.erase(crashed);
  }

  template <class Answer, class Request>
  answered_later<Answer> route(admitted<Request> m) {
    reply<Answer> duty(self());
    auto found = sessions_.find(m.id);
    if (found == sessions_.end()) {
      if (sessions_.size() >= limits().max_sessions) {
        duty.deliver(
            error{.code = errc::overloaded, .message = "Too many uploads are active. Try again."});
        return {};
      }
      found =
          sessions_
              .try_emplace(
                  m.id, active_session{spawn_session(self().home_system(), shared_actors(), m.id)})
              .first;
      self().monitor(found->second.actor);
    }
    ++found->second.requests_routed;
    duty.delegate(found->second.actor, std::move(m));
    return {};
  }

  /// Drops the handle, which ends the session. A session stays if a request has been sent to it
  /// that it has not seen yet.
  void retire(const retirement& m) {
    const auto found = sessions_.find(m.id);
    if (found == sessions_.end() || found->second.requests_routed != m.requests_seen ||
        found->second.actor.id() != m.session)
      return;
    self().demonitor(found->second.actor.address());
    sessions_.erase(found);
  }

  void schedule_tick() {
    caf_internals::send_later(self().ctrl(), caf::make_message(tick{}), limits().tick);
  }

  void on_tick() {
    for (const auto& [id, each] : sessions_) tell(each.actor, tick{});
    tell(actors().recovery.get(), tick{});
    tell(actors().cleaner.get(), tick{});
    if (env().listener != nullptr) tell(actors().notifier.get(), tick{});
    schedule_tick();
  }

  task<> drain() {
    std::vector<pending<done>> drained;
    drained.reserve(sessions_.size());
    for (const auto& [id, each] : sessions_) drained.push_back(ask(each.actor, drain_request{}));
    for (const pending<done>& each : drained) (void)co_await attempt(each);
  }

  std::vector<member> members_;
  std::map<upload_id, active_session> sessions_;
};

}  // namespace

void start_supervisor(caf::actor_system& system, const std::shared_ptr<actor_registry>& others) {
  spawn_actor<supervisor_actor, supervisor>(system, others)
      ->attach_functor([&system, others](const caf::error& reason) {
        if (others->stopped) return;
        others->env.watcher.note(probe::actor_crashed, {}, caf::to_string(reason));
        start_supervisor(system, others);
      });
}

}  // namespace berth
