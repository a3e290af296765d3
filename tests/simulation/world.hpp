#pragma once

#include <vector>

#include "tests/simulation/journal.hpp"
#include "tests/simulation/model.hpp"
#include "tests/simulation/plan.hpp"
#include "tests/support/simulated_cluster.hpp"

namespace berth::testing {

/// All that the clients and the faults of one run share.
struct world {
  world(std::uint64_t seed, std::ostream* trace)
      : random(seed), chosen(random), cluster(random.next()), log(cluster.scheduler, trace) {}

  /// Whether a fault strikes now: in the harshest runs that have it, at one chance in `odds`.
  bool strikes(fault kind, std::uint64_t odds) {
    return !calm && chosen.has(kind) && random.one_in(odds * chosen.mildness);
  }

  /// Null if all nodes are down.
  simulated_node* any_node();
  /// Null if there is none yet.
  modelled_upload* any_upload();
  /// Runs one step. If nothing is ready, time passes instead, by at most `longest`, and
  /// the result is false.
  bool step(duration longest);

  seeded_random random;
  const plan chosen;
  simulated_cluster cluster;
  journal log;
  model reference{cluster, chosen, log};
  /// The latest node in each place, dead or alive.
  std::vector<simulated_node*> nodes;
  named_actor last_session{.name = "the latest session"};
  /// Faults have stopped.
  bool calm = false;
  /// The disk is being called from a client, not from blocking work.
  bool is_client_reading = false;
};

/// How a node is named in the trace.
inline std::uint32_t number_of(const simulated_node& node) {
  return static_cast<std::uint32_t>(node.process());
}

}  // namespace berth::testing
