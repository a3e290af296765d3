#include "persistence/metadata/outbox.hpp"

#include <algorithm>
#include <array>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/result.hpp"
#include "persistence/metadata/record.hpp"
#include "persistence/metadata/transaction.hpp"
#include "persistence/metadata/values.hpp"

// When an event is postponed, the later events of its upload are postponed with it. The search for
// due events then does not have to step over them.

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
      if (is_named ? wanted : before.find(stored_event_names[i]) != std::string::npos)
        after.append(after.empty() ? "" : ",").append(stored_event_names[i]);
    }
    if (after != before) link.run({"UPDATE berth_store SET events = $1", {after}});
  });
}

duration delay_after(std::uint32_t attempts) {
  return std::min(longest_delay, duration{500} * (1 << std::min(attempts, 10U)));
}

}  // namespace

void append_events(std::vector<sql::statement>& writes, const std::string& wanted,
                   const upload* before, const upload& after, timestamp now) {
  if (wanted.empty()) return;
  for (const event_kind kind : events_between(before, after)) {
    const std::string name = stored_name_of(kind);
    if (wanted.find(name) == std::string::npos) continue;
    if (kind == event_kind::received)
      writes.push_back(
          {"DELETE FROM berth_outbox WHERE id = $1 AND event = 'received' AND attempts = 0",
           {after.id.text()}});
    sql::row cells = snapshot_columns(after);
    cells.insert(cells.end(), {event_id_of(name, after), name, sql::of(now)});
    writes.push_back(
        {"INSERT INTO berth_outbox (" BERTH_SNAPSHOT_COLUMNS
         ", event_id, event, happened_at, due_at, position) VALUES ($1, $2, $3, $4, $5, "
         "$6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $19, "
         "(SELECT COALESCE(MAX(position), 0) + 1 FROM berth_outbox WHERE id = $1))",
         std::move(cells)});
  }
}

void outbox::subscribe(std::span<const event_kind> kinds) const {
  set_wanted(database_, kinds, true);
}

std::uint64_t outbox::unsubscribe(std::span<const event_kind> kinds) const {
  set_wanted(database_, kinds, false);
  std::uint64_t discarded = 0;
  for (const event_kind kind : kinds) {
    const sql::statement discard{
        "DELETE FROM berth_outbox WHERE (id, position) IN "
        "(SELECT id, position FROM berth_outbox WHERE event = $1 LIMIT 5000) RETURNING 1",
        {stored_name_of(kind)}};
    while (const std::size_t count = sql::execute(database_, discard).size()) discarded += count;
  }
  return discarded;
}

std::vector<event_kind> outbox::subscriptions() const {
  const sql::rows found = sql::select(database_, {"SELECT events FROM berth_store"});
  std::vector<event_kind> kinds;
  for (std::size_t i = 0; i < stored_event_names.size(); ++i)
    if (sql::to_text(found.at(0).at(0)).find(stored_event_names[i]) != std::string::npos)
      kinds.push_back(static_cast<event_kind>(i));
  return kinds;
}

std::vector<outbox_event> outbox::claim(std::size_t limit, duration lease,
                                        const std::function<void(const error&)>& on_damage) const {
  std::vector<outbox_event> events;
  sql::transact(database_, [&](sql::transaction& link) {
    const timestamp now = link.now();
    const sql::rows found = link.run(
        {"SELECT " BERTH_SNAPSHOT_COLUMNS ", '', event_id, event, happened_at, attempts "
         "FROM berth_outbox AS head WHERE due_at <= $1 AND position = (SELECT MIN(position) "
         "FROM berth_outbox WHERE id = head.id) ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED",
         {sql::of(now), sql::of(limit)}});
    events.clear();
    std::vector<sql::statement> writes;
    for (const sql::row& cells : found) {
      const result<> read = catch_failure([&] { events.push_back(read_event(cells)); });
      if (!read && on_damage) on_damage(read.error());
      writes.push_back(
          {"UPDATE berth_outbox SET due_at = $3, attempts = attempts + CASE WHEN event_id = $2 "
           "THEN 1 ELSE 0 END WHERE id = $1",
           {cells.at(0), cells.at(event_id), sql::of(now + (read ? lease : longest_delay))}});
    }
    link.run_all(writes);
  });
  return events;
}

void outbox::finish(std::span<const outbox_event> events) const {
  if (events.empty()) return;
  sql::transact(database_, [&](sql::transaction& link) {
    std::vector<sql::statement> writes;
    for (const outbox_event& event : events) {
      writes.push_back({"DELETE FROM berth_outbox WHERE id = $1 AND event_id = $2",
                        {event.row->id.text(), event.id}});
      writes.push_back(
          {"UPDATE berth_outbox SET due_at = happened_at WHERE id = $1 AND attempts = 0",
           {event.row->id.text()}});
    }
    link.run_all(writes);
  });
}

void outbox::postpone(std::span<const outbox_event> events) const {
  if (events.empty()) return;
  sql::transact(database_, [&](sql::transaction& link) {
    const timestamp now = link.now();
    std::vector<sql::statement> writes;
    for (const outbox_event& event : events)
      writes.push_back(
          {"UPDATE berth_outbox SET due_at = $4 WHERE id = $1 AND EXISTS (SELECT 1 FROM "
           "berth_outbox "
           "WHERE id = $1 AND event_id = $2 AND attempts = $3)",
           {event.row->id.text(), event.id, sql::of(event.attempts),
            sql::of(now + delay_after(event.attempts))}});
    link.run_all(writes);
  });
}

outbox_backlog outbox::backlog() const {
  outbox_backlog found;
  database_.read([&](sql::connection& link) {
    const sql::row cells = link.run({"SELECT COUNT(*), MIN(happened_at) FROM berth_outbox"}).at(0);
    found.depth = sql::to_count(cells.at(0));
    if (found.depth > 0) found.age = std::max(duration{}, link.now() - sql::to_time(cells.at(1)));
  });
  return found;
}

}  // namespace berth
