#include "actors/delivery_slots.hpp"

#include <algorithm>
#include <utility>

namespace berth {
namespace {

/// How many spare slots a tenant may take in a row without getting an answer.
constexpr std::size_t spare_burst = 2;

}  // namespace

std::vector<event_claim> delivery_slots::share(event_queue queue,
                                               std::span<const waiting_tenant> tenants,
                                               std::string& last_turn, instant now,
                                               duration time_limit) const {
  const bool is_retry = queue == event_queue::retries;
  const pool source = is_retry ? pool::retries : pool::first_tries;
  std::size_t free = (is_retry ? for_retries : for_first_tries) - count(source);
  std::vector<event_claim> claims;
  const auto add_slot = [&](event_claim& claim) {
    if (count(source, claim.tenant) + claim.limit >= free) return false;
    ++claim.limit;
    --free;
    return true;
  };

  std::size_t free_spares = spare - count(pool::spare);
  for (const waiting_tenant& tenant : tenants) {
    if (free > 0) last_turn = tenant.name;
    if (!tenant.newest) continue;
    event_claim claim{.queue = queue, .tenant = tenant.name};
    if (!add_slot(claim) && !is_retry) {
      claim = claim_newest(tenant, free_spares, now, time_limit);
      free_spares -= claim.limit;
    }
    if (claim.limit > 0) claims.push_back(std::move(claim));
  }
  for (bool has_added = true; std::exchange(has_added, false);)
    for (event_claim& claim : claims)
      if (!claim.newer_than && add_slot(claim)) has_added = true;
  return claims;
}

/// Asks only for events that are newer than all the tenant's first tries under way. So an old
/// backlog leaves the spare slots free.
event_claim delivery_slots::claim_newest(const waiting_tenant& tenant, std::size_t free,
                                         instant now, duration time_limit) const {
  const instant recently = now - time_limit / static_cast<duration::rep>(spare / spare_burst);
  std::size_t allowed = spare_burst;
  timestamp newest_sent{};
  for (const slot& each : taken_) {
    if (each.tenant != tenant.name || each.source == pool::retries) continue;
    newest_sent = std::max(newest_sent, each.event_at);
    if (each.source == pool::spare && each.taken_at > recently && allowed > 0) --allowed;
  }
  return {.tenant = tenant.name,
          .limit = tenant.newest > newest_sent ? std::min(allowed, free) : 0,
          .newer_than = newest_sent};
}

delivery_slots::handle delivery_slots::take(const event_claim& claim, const outbox_event& event,
                                            instant now) {
  pool source = claim.newer_than ? pool::spare : pool::first_tries;
  if (claim.queue == event_queue::retries) source = pool::retries;
  return taken_.insert(
      taken_.end(),
      {.source = source, .tenant = claim.tenant, .event_at = event.at, .taken_at = now});
}

void delivery_slots::release(handle taken, bool has_failed) {
  if (has_failed && taken->source == pool::retries)
    taken->has_failed = true;
  else
    taken_.erase(taken);
}

void delivery_slots::release_failed() {
  std::erase_if(taken_, [](const slot& each) { return each.has_failed; });
}

std::size_t delivery_slots::count(pool source) const {
  return static_cast<std::size_t>(std::ranges::count(taken_, source, &slot::source));
}

std::size_t delivery_slots::count(pool source, const std::string& tenant) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      taken_, [&](const slot& each) { return each.source == source && each.tenant == tenant; }));
}

}  // namespace berth
