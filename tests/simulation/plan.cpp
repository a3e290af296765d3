#include "tests/simulation/plan.hpp"

#include <fmt/core.h>

namespace berth::testing {

plan::plan(seeded_random& random) {
  using std::chrono::seconds;
  // With all faults enabled, few uploads would live to meet the faults of the last steps.
  const std::uint64_t odds = random.between(2, 5);
  for (bool& each : enabled) each = random.one_in(odds);
  mildness = std::uint64_t{1} << random.below(3);
  nodes = random.between(1, 3);
  jobs = random.between(1, 3);
  if (random.one_in(40)) unit_bytes = 12'000;
  has_check = random.one_in(2);
  has_outbox = random.one_in(3);
  storm = seconds{random.between(6, 24)};

  limits.single_node = nodes == 1 && !random.one_in(4);
  limits.times = {.idle = seconds{random.between(10, 40)},
                  .unstarted = seconds{8},
                  .history = seconds{random.between(2, 20)},
                  .lease = seconds{4}};
  // Where nothing expires before the clients' deadline, expiry cannot hide an upload that is stuck.
  if (random.one_in(2)) limits.times.idle = limits.times.unstarted = std::chrono::minutes{10};
  limits.max_size = 256 * unit_bytes;
  limits.checkpoint_bytes = random.between(4, 64) * unit_bytes;
  limits.checkpoint_interval = seconds{1};
  limits.verdict_wait = seconds{4};
  limits.tick = seconds{1};
  limits.session_idle = seconds{random.between(1, 4)};
  limits.reconcile_interval = seconds{random.between(3, 12)};
  limits.check_concurrency = random.between(1, 2);
  limits.transfer_concurrency = random.between(1, 3);

  if (random.one_in(3)) tenant_quota.bytes = random.between(20, 120) * unit_bytes;
  if (random.one_in(6)) tenant_quota.open_uploads = random.between(1, 3);
}

std::string plan::describe() const {
  constexpr auto names = std::to_array<std::string_view>(
      {"crash",         "power_cut",       "drain",         "actor_crash",   "pause",
       "stall",         "slow_work",       "usurper",       "clock_skew",    "lost_wake_up",
       "failed_commit", "doubtful_commit", "outage",        "disk_error",    "failed_sync",
       "full_disk",     "check_down",      "check_refuses", "receiver_down", "damage",
       "operator",      "cancel",          "rival",         "bad_client",    "snooping"});
  static_assert(names.size() == fault_count);
  std::string text =
      fmt::format("{} nodes{}, {} jobs, checkpoint {} bytes, faults:", nodes,
                  limits.single_node ? " (single_node)" : "", jobs, limits.checkpoint_bytes);
  for (std::size_t i = 0; i < fault_count; ++i)
    if (enabled.at(i)) text.append(" ").append(names.at(i));
  return text;
}

}  // namespace berth::testing
