#include "actors/ports.hpp"

#include <array>

namespace berth {

std::string_view name_of(probe what) {
  static constexpr auto names = std::to_array<std::string_view>({
      "created",
      "creation_compensated",
      "compensation_failed",
      "takeover",
      "sealed",
      "stale_token_refused",
      "append_failed",
      "conflict",
      "assembled",
      "check_unanswered",
      "rejected",
      "published",
      "finish_interrupted",
      "ambiguous_completion",
      "actor_crashed",
      "recovery_resumed",
      "recovery_published_source",
      "recovery_found_published",
      "recovery_found_lost",
      "recovery_parked",
      "recovery_postponed",
      "recovery_held_in_memory",
      "expired",
      "purged",
      "purge_failed",
      "stale_claim_reclaimed",
      "forgotten",
      "stray_removed",
      "scan_failed",
      "event_delivered",
      "event_postponed",
  });
  static_assert(names.size() == probe_count);
  return names.at(static_cast<std::size_t>(what));
}

}  // namespace berth
