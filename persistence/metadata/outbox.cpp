#include "persistence/metadata/outbox.hpp"

#include <algorithm>
#include <array>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/result.hpp"
#include "persistence/metadata/record.hpp"
#include "persistence/metadata/transaction.hpp"
#include "persistence/metadata/values.hpp"

// Only the earliest event of an upload may be sent. The later ones are held: their `due_at` is
// NULL, which keeps them out of the index, so no search has to step over them.
//
// A held event depends on someone to release it. So an event is held only under a lock on an
// earlier one, and whoever removes an event releases all the others of its upload. That can release
// too many. A claim skips those, and holds them again.

/// The rest of a query for the events in queue `$1` that may be sent.
#define BERTH_FROM_QUEUE                                                            \
  " FROM berth_outbox AS head WHERE is_retry = $1 AND position = (SELECT position " \
  "FROM berth_outbox WHERE id = head.id ORDER BY position LIMIT 1)"
#define BERTH_SELECT_CLAIM                                                                         \
  "SELECT " BERTH_SNAPSHOT_COLUMNS ", '', event_id, event, happened_at, attempts" BERTH_FROM_QUEUE \
  " AND tenant = $2"

namespace berth {
namespace {

constexpr auto stored_event_names = std::to_array<std::string_view>(
    {"created", "received", "finished", "terminated", "rejected", "expired", "lost"});

constexpr duration longest_delay = std::chrono::minutes{5};

/// Derives an event's id. An upload has each kind of event at most once for each offset and token.
std::string event_id_of(const std::string& kind, const upload& row) {
  const std::string facts =
      row.id.text() + ' ' + std::to_string(row.created_at.time_since_epoch().count()) + ' ' + kind +
      ' ' + std::to_string(row.offset) + ' ' + std::to_string(number_of(row.token));
  return "evt_" + to_hex(sha256(facts).substr(0, 16));
}

/// The columns that follow the upload's in a claim.
enum event_column : std::uint8_t {
  event_id = upload_column_count,
  event_name,
  event_time,
  event_attempts
};

outbox_event read_event(const sql::row& cells) {
  const auto kind = std::ranges::find(stored_event_names, sql::to_text(cells.at(event_name)));
  if (kind == stored_event_names.end())
    sql::fail_damaged("an event of upload " + printable(sql::to_text(cells.at(0))));
  return {.id = sql::to_text(cells.at(event_id)),
          .kind = static_cast<event_kind>(kind - stored_event_names.begin()),
          .at = sql::to_time(cells.at(event_time)),
          .row = read_upload(cells),
          .attempts = static_cast<std::uint32_t>(sql::to_count(cells.at(event_attempts)) + 1)};
}

std::string stored_name_of(event_kind kind) {
  return std::string(stored_event_names.at(static_cast<std::size_t>(kind)));
}

void set_wanted(sql::database& database, std::span<const event_kind> kinds, bool wanted) {
  sql::transact(database, [&](sql::transaction& link) {
    const std::string before =
        sql::to_text(link.run({"SELECT events FROM berth_store FOR UPDATE"}).at(0).at(0));
    std::string after;
    for (std::size_t i = 0; i < stored_event_names.size(); ++i) {
      const bool is_named = std::ranges::count(kinds, static_cast<event_kind>(i)) > 0;
      if (is_named ? wanted : before.contains(stored_event_names[i]))
        after.append(after.empty() ? "" : ",").append(stored_event_names[i]);
    }
    if (after != before) link.run({"UPDATE berth_store SET events = $1", {after}});
  });
}

duration delay_after(std::uint32_t attempts) {
  return std::min(longest_delay, duration{500} * (1 << std::min(attempts, 10U)));
}

sql::value column_of(event_queue queue) {
  return std::int64_t{queue == event_queue::retries ? 1 : 0};
}

/// Events are due up to this time. A first try is always due, even if the clock has stepped back.
sql::value due_until(event_queue queue, sql::connection& link) {
  return sql::of(queue == event_queue::retries ? link.now() : timestamp::max());
}

/// Jumps through the index from each tenant to the next.
sql::statement select_tenants(event_queue queue, const std::string& after, std::size_t limit,
                              const sql::value& until) {
  return {
      "WITH RECURSIVE tenants (name, place) AS (SELECT CAST($2 AS TEXT) COLLATE \"C\", 0 "
      "UNION ALL SELECT (SELECT tenant FROM berth_outbox WHERE is_retry = $1 AND tenant > name "
      "AND due_at IS NOT NULL ORDER BY tenant LIMIT 1), place + 1 FROM tenants "
      "WHERE name IS NOT NULL AND place < $3) "
      "SELECT name, (SELECT due_at" BERTH_FROM_QUEUE
      " AND tenant = name AND due_at <= $4 ORDER BY due_at DESC LIMIT 1) "
      "FROM tenants WHERE name IS NOT NULL AND place > 0",
      {column_of(queue), after, sql::of(limit), until}};
}

sql::statement select_claim(const event_claim& claim, sql::connection& link) {
  return {claim.newer_than
              ? std::string_view(
                    BERTH_SELECT_CLAIM
                    " AND due_at > $3 ORDER BY due_at DESC LIMIT $4 FOR UPDATE SKIP LOCKED")
              : BERTH_SELECT_CLAIM
              " AND due_at <= $3 ORDER BY due_at LIMIT $4 FOR UPDATE SKIP LOCKED",
          {column_of(claim.queue), claim.tenant,
           claim.newer_than ? sql::of(*claim.newer_than) : due_until(claim.queue, link),
           sql::of(claim.limit)}};
}

sql::statement release_held_events(const sql::value& id) {
  return {"UPDATE berth_outbox SET due_at = happened_at WHERE id = $1 AND due_at IS NULL", {id}};
}

std::vector<sql::statement> record_outcomes(const outbox_exchange& wanted, timestamp now) {
  std::vector<sql::statement> writes;
  for (const outbox_event& event : wanted.delivered) {
    writes.push_back({"DELETE FROM berth_outbox WHERE id = $1 AND event_id = $2",
                      {event.row->id.text(), event.id}});
    writes.push_back(release_held_events(event.row->id.text()));
  }
  for (const outbox_event& event : wanted.failed)
    writes.push_back(
        {"UPDATE berth_outbox SET due_at = $4 WHERE id = $1 AND event_id = $2 AND attempts = $3",
         {event.row->id.text(), event.id, sql::of(event.attempts),
          sql::of(now + delay_after(event.attempts))}});
  return writes;
}

/// Discards a bounded number of events, and gives that number.
std::size_t discard_some(sql::database& database, event_kind kind) {
  sql::rows discarded;
  sql::transact(database, [&](sql::transaction& link) {
    discarded = link.run(
        {"DELETE FROM berth_outbox WHERE (id, position) IN "
         "(SELECT id, position FROM berth_outbox WHERE event = $1 LIMIT 5000) RETURNING id",
         {stored_name_of(kind)}});
    std::vector<sql::statement> releases;
    for (const sql::row& cells : discarded) releases.push_back(release_held_events(cells.at(0)));
    link.run_all(releases);
  });
  return discarded.size();
}

}  // namespace

// These statements skip locked rows, so an upload's commit never waits for a notifier.
void append_events(std::vector<sql::statement>& writes, const std::string& wanted,
                   const upload* before, const upload& after, timestamp now) {
  if (wanted.empty()) return;
  for (const event_kind kind : events_between(before, after)) {
    const std::string name = stored_name_of(kind);
    if (!wanted.contains(name)) continue;
    if (kind == event_kind::received)
      writes.push_back(
          {"DELETE FROM berth_outbox WHERE id = $1 AND position = (SELECT position FROM "
           "berth_outbox "
           "WHERE id = $1 AND event = 'received' AND attempts = 0 AND position = "
           "(SELECT MAX(position) FROM berth_outbox WHERE id = $1) FOR UPDATE SKIP LOCKED)",
           {after.id.text()}});
    sql::row cells = snapshot_columns(after);
    cells.insert(cells.end(), {event_id_of(name, after), name, sql::of(now)});
    writes.push_back(
        {"INSERT INTO berth_outbox (" BERTH_SNAPSHOT_COLUMNS
         ", event_id, event, happened_at, due_at, position) VALUES ($1, $2, $3, $4, $5, "
         "$6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, CAST($19 AS BIGINT), "
         "CASE WHEN NOT EXISTS (SELECT 1 FROM berth_outbox WHERE id = $1 FOR UPDATE SKIP LOCKED) "
         "THEN CAST($19 AS BIGINT) END, "
         "(SELECT COALESCE(MAX(position), 0) + 1 FROM berth_outbox WHERE id = $1))",
         std::move(cells)});
  }
}

sql::statement hold_later_events(const sql::value& id) {
  return {
      "UPDATE berth_outbox SET due_at = NULL WHERE id = $1 AND due_at IS NOT NULL "
      "AND position > (SELECT MIN(position) FROM berth_outbox WHERE id = $1)",
      {id}};
}

void outbox::subscribe(std::span<const event_kind> kinds) const {
  set_wanted(database_, kinds, true);
}

std::uint64_t outbox::unsubscribe(std::span<const event_kind> kinds) const {
  set_wanted(database_, kinds, false);
  std::uint64_t discarded = 0;
  for (const event_kind kind : kinds)
    while (const std::size_t count = discard_some(database_, kind)) discarded += count;
  return discarded;
}

std::vector<event_kind> outbox::subscriptions() const {
  const sql::rows found = sql::select(database_, {"SELECT events FROM berth_store"});
  std::vector<event_kind> kinds;
  for (std::size_t i = 0; i < stored_event_names.size(); ++i)
    if (sql::to_text(found.at(0).at(0)).contains(stored_event_names[i]))
      kinds.push_back(static_cast<event_kind>(i));
  return kinds;
}

std::vector<waiting_tenant> outbox::waiting_tenants(event_queue queue, const std::string& after,
                                                    std::size_t limit) const {
  sql::rows found;
  database_.read([&](sql::connection& link) {
    const sql::value until = due_until(queue, link);
    found = link.run(select_tenants(queue, after, limit, until));
    if (after.empty() || found.size() == limit) return;
    for (sql::row& cells : link.run(select_tenants(queue, "", limit - found.size(), until)))
      if (sql::to_text(cells.at(0)) <= after) found.push_back(std::move(cells));
  });
  std::vector<waiting_tenant> tenants;
  for (const sql::row& cells : found) {
    tenants.push_back({.name = sql::to_text(cells.at(0))});
    if (!sql::is_null(cells.at(1))) tenants.back().newest = sql::to_time(cells.at(1));
  }
  return tenants;
}

std::vector<std::vector<outbox_event>> outbox::exchange(
    const outbox_exchange& wanted, const std::function<void(const error&)>& on_damage) const {
  std::vector<std::vector<outbox_event>> claimed;
  sql::transact(database_, [&](sql::transaction& link) {
    const timestamp now = link.now();
    std::vector<sql::statement> statements = record_outcomes(wanted, now);
    for (const event_claim& claim : wanted.claims) statements.push_back(select_claim(claim, link));
    const std::vector<sql::rows> answers = link.run_all(statements);
    claimed.clear();
    std::vector<sql::statement> leases;
    for (const sql::rows& found : std::span(answers).last(wanted.claims.size())) {
      std::vector<outbox_event>& events = claimed.emplace_back();
      for (const sql::row& cells : found) {
        const result<> read = catch_failure([&] { events.push_back(read_event(cells)); });
        if (!read && on_damage) on_damage(read.error());
        leases.push_back(
            {"UPDATE berth_outbox SET due_at = $3, attempts = attempts + 1 "
             "WHERE id = $1 AND event_id = $2",
             {cells.at(0), cells.at(event_id),
              sql::of(now + (read ? wanted.lease : longest_delay))}});
        leases.push_back(hold_later_events(cells.at(0)));
      }
    }
    link.run_all(leases);
  });
  return claimed;
}

outbox_backlog outbox::backlog() const {
  outbox_backlog found;
  database_.read([&](sql::connection& link) {
    const sql::row cells =
        link.run({"SELECT COUNT(*), (SELECT MIN(happened_at) FROM berth_outbox) FROM berth_outbox"})
            .at(0);
    found.depth = sql::to_count(cells.at(0));
    if (found.depth > 0) found.age = std::max(duration{}, link.now() - sql::to_time(cells.at(1)));
  });
  return found;
}

}  // namespace berth
