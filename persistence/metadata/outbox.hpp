#pragma once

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

  /// Takes due events, of each upload only the earliest. Nobody gets that or a later event of the
  /// upload until it is finished, or its back-off or `lease` is over. An event that cannot be read
  /// is put off.
  std::vector<outbox_event> claim(std::size_t limit, duration lease,
                                  const std::function<void(const error&)>& on_damage = {}) const;
  /// Removes events, which makes the next of each upload due. Repeatable.
  void finish(std::span<const outbox_event> events) const;
  /// Makes events due again after 1 s, doubling with each attempt up to 5 minutes. One that has
  /// been claimed again meanwhile is left alone.
  void postpone(std::span<const outbox_event> events) const;
  outbox_backlog backlog() const;

 private:
  sql::database& database_;
};

/// Adds the statements that put the events of one change in the outbox, as far as they are among
/// the transaction's `wanted` ones. The transaction holds the row. `before` is null for a new
/// upload.
void append_events(std::vector<sql::statement>& writes, const std::string& wanted,
                   const upload* before, const upload& after, timestamp now);

}  // namespace berth
