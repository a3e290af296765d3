#pragma once

#include <list>

#include "persistence/metadata/outbox.hpp"

namespace berth {

/// Decides whose events a node may send next (C14). Each delivery takes a slot from one of three
/// pools, and keeps it for as long as the receiver takes.
///
/// First tries and retries each have a pool. A tenant gets a slot of it only while it holds fewer
/// than are free. So a tenant alone gets half of the pool, and busy tenants come to hold equal
/// shares and leave one more share free.
///
/// The spare pool is for a tenant that gets no slot for its first tries. It serves the newest
/// events, so that a new upload does not wait for its own tenant's backlog. Those deliveries may
/// hang too, so a tenant gets spare slots no faster than the time limit frees them.
class delivery_slots {
 public:
  static constexpr std::size_t for_first_tries = 64;
  static constexpr std::size_t for_retries = 16;
  static constexpr std::size_t spare = 16;
  static constexpr std::size_t total = for_first_tries + for_retries + spare;

  enum class pool : std::uint8_t { first_tries, retries, spare };
  struct slot {
    pool source = pool::first_tries;
    std::string tenant;
    timestamp event_at{};
    instant taken_at{};
    bool has_failed = false;
  };
  using handle = std::list<slot>::iterator;

  /// Shares the free slots of a queue among tenants, in their order. Sets `last_turn` to the last
  /// tenant that has had its turn. `time_limit` is that of a delivery.
  std::vector<event_claim> share(event_queue queue, std::span<const waiting_tenant> tenants,
                                 std::string& last_turn, instant now, duration time_limit) const;

  /// Takes a slot for an event that `claim` has brought.
  handle take(const event_claim& claim, const outbox_event& event, instant now);
  /// A retry that failed keeps its slot until `release_failed`. That limits the rate of retries
  /// while the receiver is down.
  void release(handle taken, bool has_failed);
  void release_failed();

 private:
  std::size_t count(pool source) const;
  std::size_t count(pool source, const std::string& tenant) const;
  event_claim claim_newest(const waiting_tenant& tenant, std::size_t free, instant now,
                           duration time_limit) const;

  std::list<slot> taken_;
};

}  // namespace berth
