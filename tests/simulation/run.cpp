#include "tests/simulation/run.hpp"

#include "tests/simulation/clients.hpp"
#include "tests/simulation/faults.hpp"

namespace berth::testing {
namespace {

class simulation {
 public:
  simulation(std::uint64_t seed, std::ostream* trace) : world_(seed, trace) {
    world_.log.trace("seed {}: {}", seed, world_.chosen.describe());
  }

  run_report run() {
    weather_storm();
    faults_.stop();
    await_clients();
    await_rest();
    return world_.log.report;
  }

 private:
  timestamp now() const { return world_.cluster.scheduler.now(); }
  bool goes_on_until(timestamp end) const { return now() < end && !world_.log.has_failed(); }

  void weather_storm() {
    for (const timestamp end = now() + world_.chosen.storm; goes_on_until(end);) {
      world_.step(end - now());
      faults_.between_steps();
    }
  }

  void await_clients() {
    const timestamp end = now() + std::chrono::minutes{5};
    while (!clients_.are_done() && goes_on_until(end)) {
      world_.step(end - now());
      faults_.abandon_parked();
    }
    world_.log.expect(!clients_.is_request_hanging(), "C12: a request is left hanging");
    world_.log.expect(clients_.are_done(), "C12: a client can never finish");
  }

  /// Only timers are left, so the clock takes long strides.
  void await_rest() {
    std::string_view unrest;
    duration stride = std::chrono::seconds{4};
    for (const timestamp end = now() + std::chrono::hours{2}; goes_on_until(end);) {
      for (bool busy = true; busy && !world_.log.has_failed();) busy = world_.step({});
      world_.cluster.database.land_late_commit();
      faults_.abandon_parked();
      unrest = world_.reference.unrest();
      if (unrest.empty()) break;
      world_.cluster.scheduler.advance(stride);
      stride = std::min<duration>(stride * 2, std::chrono::minutes{4});
    }
    world_.log.expect(unrest.empty(), unrest);
  }

  world world_;
  faults faults_{world_};
  clients clients_{world_};
};

}  // namespace

run_report run_seed(std::uint64_t seed, std::ostream* trace) {
  return simulation(seed, trace).run();
}

}  // namespace berth::testing
