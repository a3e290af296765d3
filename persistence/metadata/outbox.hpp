#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "messages/event.hpp"
#include "messages/requests.hpp"
#include "persistence/metadata/database.hpp"

namespace berth {

struct outbox_event {
  /// Unique, and the same at each delivery.
  std::string id;
  event_kind kind = event_kind::created;
  timestamp at{};
  /// The upload just after the change, without its history. It outlives the upload's row.
  snapshot row;
  /// How often the event has been claimed, this time included.
  std::uint32_t attempts = 0;
};

/// An event is a retry once it has been claimed. Each tenant has one queue of each kind.
enum class event_queue : std::uint8_t { first_tries, retries };

/// A tenant that has events in a queue.
struct waiting_tenant {
  std::string name;
  /// When the last of its due events became due. Empty if none is due.
  std::optional<timestamp> newest;
};

/// Asks for the due events that have waited longest in one queue of one tenant.
struct event_claim {
  event_queue queue = event_queue::first_tries;
  std::string tenant;
  std::size_t limit = 0;
  /// Asks instead for the newest first tries, of those that happened after this time.
  std::optional<timestamp> newer_than;
};

/// What a node reports to the outbox, and what it asks for next.
struct outbox_exchange {
  /// These are removed, which makes the next event of each upload due. Repeatable.
  std::vector<outbox_event> delivered;
  /// These become due again after 1 s, doubling with each attempt up to 5 minutes. One that has
  /// been claimed again meanwhile is left alone.
  std::vector<outbox_event> failed;
  /// At most one for each queue of each tenant.
  std::vector<event_claim> claims;
  duration lease{};
};

struct outbox_backlog {
  std::uint64_t depth = 0;
  /// The age of the oldest event, or zero if there is none.
  duration age{};
};

/// The events that the metadata store wrote with its changes, until they are delivered. Nodes share
/// them with no leader. A `received` event replaces an earlier one that was never claimed. Calls
/// block, may come from any thread, and throw `failure`.
class outbox {
 public:
  explicit outbox(sql::database& database) : database_(database) {}

  /// Records that these kinds of event are wanted too. From then on every process that changes an
  /// upload writes them, whatever its own settings.
  void subscribe(std::span<const event_kind> kinds) const;
  /// Stops recording these kinds of event, discards those that wait, and returns their number.
  std::uint64_t unsubscribe(std::span<const event_kind> kinds) const;
  std::vector<event_kind> subscriptions() const;

  /// Up to `limit` tenants that have events in a queue, in order of name. The list begins after the
  /// name `after`, and wraps around. This only reads, at a cost that does not grow with the events.
  std::vector<waiting_tenant> waiting_tenants(event_queue queue, const std::string& after,
                                              std::size_t limit) const;
  /// Records the outcomes and then makes the claims, in one transaction. Gives the events of each
  /// claim, of each upload only the earliest. Nobody gets that or a later event of the upload until
  /// it is delivered, or its back-off or lease is over. An event that cannot be read is put off.
  std::vector<std::vector<outbox_event>> exchange(
      const outbox_exchange& wanted, const std::function<void(const error&)>& on_damage = {}) const;
  outbox_backlog backlog() const;

 private:
  sql::database& database_;
};

/// Adds the statements that put the events of one change in the outbox, as far as they are among
/// the transaction's `wanted` ones. The transaction holds the row. `before` is null for a new
/// upload.
void append_events(std::vector<sql::statement>& writes, const std::string& wanted,
                   const upload* before, const upload& after, timestamp now);

/// Takes all events of an upload but the earliest out of the queues.
sql::statement hold_later_events(const sql::value& id);

}  // namespace berth
