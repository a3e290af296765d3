#include "actors/spawn.hpp"

#include "actors/ports.hpp"
#include "actors/store_actor.hpp"

namespace berth {
namespace {

/// An event stays reserved for this node for the time limit of a delivery, plus this margin.
constexpr duration claim_margin = std::chrono::seconds{5};

class notifier final : public store_actor {
 public:
  using store_actor::store_actor;

  notifier_actor::behavior_type behavior() {
    return {[this](tick) {
              may_claim_ = true;
              stir();
            },
            [](changes_committed) {}};
  }

 private:
  void stir() {
    if (!std::exchange(pumping_, true)) start(pump());
  }

  /// Records finished deliveries and takes new events, many in one transaction. If an outcome
  /// cannot be recorded, the event is sent again once its reservation has run out.
  task<> pump() {
    while (has_outcomes() || (may_claim_ && sending_ < delivery_concurrency)) {
      const result<> outcome = co_await attempt(record_and_claim());
      if (!outcome) note(probe::scan_failed, {}, describe(outcome.error()));
    }
    pumping_ = false;
  }

  bool has_outcomes() const { return !delivered_.empty() || !failed_.empty(); }

  task<> record_and_claim() {
    const bool claims = std::exchange(may_claim_, false) && !actors().draining;
    const std::vector<outbox_event> claimed = co_await run(
        actors().deliveries,
        [delivered = std::exchange(delivered_, {}), failed = std::exchange(failed_, {}),
         room = claims ? delivery_concurrency - sending_ : 0](const environment& env) {
          if (!delivered.empty()) env.events->finish(delivered);
          if (!failed.empty()) env.events->postpone(failed);
          if (room == 0) return std::vector<outbox_event>{};
          return env.events->claim(room, env.listener->delivery_timeout() + claim_margin,
                                   [&](const error& damage) {
                                     env.watcher.note(probe::scan_failed, {}, describe(damage));
                                   });
        });
    sending_ += claimed.size();
    for (const outbox_event& event : claimed) start(send(event));
  }

  /// Only a success leads to another claim at once, so a receiver that is down gets one round of
  /// attempts each tick.
  task<> send(outbox_event event) {
    const result<> outcome = co_await attempt(deliver(event));
    note(outcome ? probe::event_delivered : probe::event_postponed, event.row->id,
         outcome ? "" : describe(outcome.error()));
    (outcome ? delivered_ : failed_).push_back(std::move(event));
    --sending_;
    if (outcome) may_claim_ = true;
    stir();
  }

  task<> deliver(outbox_event event) {
    const receipt answer = co_await run(actors().deliveries, [event](const environment& env) {
      return env.listener->deliver(event);
    });
    if (answer == receipt::stop_upload) co_await stop(event.row);
  }

  /// Cancels the upload for a hook. It uses only the scope `upload`, so that an upload which has
  /// finished meanwhile is not deleted.
  task<> stop(snapshot row) {
    admitted<cancel_upload> order{.who = {.tenant = row->tenant,
                                          .scopes = static_cast<std::uint8_t>(scope::upload),
                                          .name = "hook"},
                                  .id = row->id};
    const result<> outcome = co_await attempt(ask(actors().supervisor.get(), std::move(order)));
    const bool too_late =
        outcome.is(errc::forbidden) || outcome.is(errc::gone) || outcome.is(errc::not_found);
    if (!too_late) outcome.value();
  }

  bool pumping_ = false;
  bool may_claim_ = false;
  std::size_t sending_ = 0;
  std::vector<outbox_event> delivered_;
  std::vector<outbox_event> failed_;
};

}  // namespace

notifier_actor spawn_notifier(caf::actor_system& system, std::shared_ptr<actor_registry> others) {
  return spawn_actor<notifier_actor, notifier>(system, std::move(others));
}

}  // namespace berth
