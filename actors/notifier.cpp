#include "actors/spawn.hpp"

#include <utility>

#include "actors/delivery_slots.hpp"
#include "actors/ports.hpp"
#include "actors/store_actor.hpp"

namespace berth {
namespace {

/// An event stays reserved for this node for the time limit of a delivery, plus this margin.
constexpr duration claim_margin = std::chrono::seconds{5};

/// Unless it has a backlog, the notifier pauses for this long after a transaction. Events then
/// share transactions, and leave the database to the uploads.
constexpr duration pause_length = std::chrono::milliseconds{5};

/// How many tenants one look at a queue covers. The next look goes on from there.
constexpr std::size_t tenants_per_look = 128;

class notifier final : public store_actor {
 public:
  using store_actor::store_actor;

  notifier_actor::behavior_type behavior() {
    return {[this](tick) {
              slots_.release_failed();
              first_tries_.needs_look = retries_.needs_look = true;
              stir();
            },
            [this](changes_committed) {
              first_tries_.needs_look = true;
              stir();
            }};
  }

 private:
  struct queue_state {
    event_queue queue;
    /// Whether it may have gained events, or its pool free slots.
    bool needs_look = false;
    std::string last_turn;
  };

  void stir() {
    if (!std::exchange(pumping_, true)) start(pump());
  }

  /// If an outcome cannot be recorded, the event is sent again once its reservation has run out.
  task<> pump() {
    while ((first_tries_.needs_look || retries_.needs_look) &&
           env().steady_now() >= paused_until_) {
      const result<> outcome = co_await attempt(record_and_claim());
      if (!outcome) note(probe::scan_failed, {}, describe(outcome.error()));
    }
    pumping_ = false;
  }

  /// Records finished deliveries and takes new events, many in one transaction. With neither, it
  /// only reads.
  task<> record_and_claim() {
    const bool looks_at_retries = std::exchange(retries_.needs_look, false);
    first_tries_.needs_look = false;
    std::vector<event_claim> claims;
    if (!actors().draining) {
      co_await add_claims(first_tries_, claims);
      if (looks_at_retries) co_await add_claims(retries_, claims);
    }
    outbox_exchange next = std::exchange(outcomes_, {});
    next.claims = claims;
    next.lease = env().listener->delivery_timeout() + claim_margin;
    const bool has_outcomes = !next.delivered.empty() || !next.failed.empty();
    if (!has_outcomes && next.claims.empty()) co_return;

    const auto claimed =
        co_await run(actors().deliveries, [next = std::move(next)](const environment& env) {
          return env.events->exchange(next, [&](const error& damage) {
            env.watcher.note(probe::scan_failed, {}, describe(damage));
          });
        });
    bool has_events = false;
    bool has_backlog = false;
    for (std::size_t i = 0; i < claims.size(); ++i) {
      has_events |= !claimed[i].empty();
      has_backlog |= claimed[i].size() == claims[i].limit;
      for (const outbox_event& event : claimed[i])
        start(send(event, slots_.take(claims[i], event, env().steady_now())));
    }
    if (has_backlog)
      first_tries_.needs_look = true;
    else if (has_outcomes || has_events)
      pause();
  }

  task<> add_claims(queue_state& state, std::vector<event_claim>& claims) {
    std::vector<waiting_tenant> tenants =
        co_await run(actors().deliveries,
                     [queue = state.queue, after = state.last_turn](const environment& env) {
                       return env.events->waiting_tenants(queue, after, tenants_per_look);
                     });
    if (state.queue == event_queue::first_tries) expect_next_events(tenants, outcomes_.delivered);
    std::ranges::move(slots_.share(state.queue, tenants, state.last_turn, env().steady_now(),
                                   env().listener->delivery_timeout()),
                      std::back_inserter(claims));
  }

  /// Recording a delivery makes the upload's next event due, and the same transaction can claim it.
  static void expect_next_events(std::vector<waiting_tenant>& tenants,
                                 std::span<const outbox_event> delivered) {
    for (const outbox_event& event : delivered) {
      auto found = std::ranges::find(tenants, event.row->tenant, &waiting_tenant::name);
      if (found == tenants.end()) found = tenants.insert(found, {.name = event.row->tenant});
      found->newest = timestamp::max();
    }
  }

  void pause() {
    paused_until_ = env().steady_now() + pause_length;
    caf_internals::send_later(self().ctrl(), caf::make_message(changes_committed{}), pause_length);
  }

  task<> send(outbox_event event, delivery_slots::handle slot) {
    const result<> outcome = co_await attempt(deliver(event));
    note(outcome ? probe::event_delivered : probe::event_postponed, event.row->id,
         outcome ? "" : describe(outcome.error()));
    first_tries_.needs_look = true;
    if (outcome && slot->source == delivery_slots::pool::retries) retries_.needs_look = true;
    slots_.release(slot, !outcome);
    (outcome ? outcomes_.delivered : outcomes_.failed).push_back(std::move(event));
    stir();
  }

  task<> deliver(outbox_event event) {
    const receipt answer =
        co_await run_for(event.row->tenant, actors().deliveries,
                         [event](const environment& env) { return env.listener->deliver(event); });
    if (answer == receipt::stop_upload) co_await stop(event.row);
  }

  /// Cancels the upload for a hook. It uses only the scope `upload`, so that an upload which has
  /// finished meanwhile is not deleted.
  task<> stop(snapshot row) {
    admitted<cancel_upload> order{
        .who = {.tenant = row->tenant, .scopes = std::to_underlying(scope::upload), .name = "hook"},
        .id = row->id};
    const result<> outcome = co_await attempt(ask(actors().supervisor.get(), std::move(order)));
    const bool too_late =
        outcome.is(errc::forbidden) || outcome.is(errc::gone) || outcome.is(errc::not_found);
    if (!too_late) outcome.value();
  }

  bool pumping_ = false;
  instant paused_until_{};
  queue_state first_tries_{.queue = event_queue::first_tries};
  queue_state retries_{.queue = event_queue::retries};
  delivery_slots slots_;
  /// The deliveries that have ended and are not yet recorded.
  outbox_exchange outcomes_;
};

}  // namespace

notifier_actor spawn_notifier(caf::actor_system& system, std::shared_ptr<actor_registry> others) {
  return spawn_actor<notifier_actor, notifier>(system, std::move(others));
}

}  // namespace berth
