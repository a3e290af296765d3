#pragma once

#include <array>
#include <string>

#include "actors/environment.hpp"
#include "persistence/metadata/quota.hpp"
#include "tests/support/seeded_random.hpp"

namespace berth::testing {

enum class fault : std::uint8_t {
  crash,         ///< A node dies, between two steps or inside a system call.
  power_cut,     ///< All nodes die, and the disk loses its cache.
  drain,         ///< A node is restarted in good order.
  actor_crash,   ///< One actor of a node dies.
  pause,         ///< A node stops between two steps, and wakes later.
  stall,         ///< The world goes on while one system call or transaction is stuck.
  slow_work,     ///< Blocking work waits for its thread.
  usurper,       ///< A node takes the token just before its holder commits, and dies at once.
  clock_skew,    ///< The nodes' wall clocks are wrong, and step while they run.
  lost_wake_up,  ///< No concatenation hears that its part has finished, even when all is calm.
  failed_commit,
  doubtful_commit,  ///< It is lost, lands late, or lands and reports failure.
  outage,           ///< The database is out of one node's reach for a while.
  disk_error,
  failed_sync,
  full_disk,
  check_down,
  check_refuses,
  receiver_down,
  damage,     ///< Someone changes files behind the server's back.
  operator_,  ///< Someone retries or abandons an entry of the recovery queue.
  cancel,
  rival,       ///< A second client takes over, with other bytes.
  bad_client,  ///< It breaks off, stalls, lies about checksums or uses a stale token.
  snooping,    ///< Others probe, download and try credentials.
};
inline constexpr std::size_t fault_count = static_cast<std::size_t>(fault::snooping) + 1;

/// What one seed decides before its run begins.
struct plan {
  explicit plan(seeded_random& random);

  bool has(fault kind) const { return enabled.at(static_cast<std::size_t>(kind)); }
  std::string describe() const;

  std::array<bool, fault_count> enabled{};
  /// Faults are so many times rarer than in the harshest runs.
  std::uint64_t mildness = 1;
  std::size_t nodes = 1;
  std::size_t jobs = 1;
  /// Scales all sizes. A few runs are large enough for the paths that long requests take.
  std::size_t unit_bytes = 1;
  bool has_check = false;
  bool has_outbox = false;
  policy limits;
  quota tenant_quota;
  /// How long faults go on, at most.
  duration storm{};
};

}  // namespace berth::testing
