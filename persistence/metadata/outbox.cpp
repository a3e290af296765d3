#include "persistence/metadata/outbox.hpp"

#include <algorithm>
#include <array>

#include "messages/digest.hpp"
#include "messages/encoding.hpp"
#include "messages/result.hpp"
#include "persistence/metadata/outbox_writes.hpp"
#include "persistence/metadata/record.hpp"
#include "persistence/metadata/values.hpp"

// An upload's later events are put off together with its first. So a backlog does not lie in the
// way of the search for what is due.

namespace berth {
namespace {

constexpr auto stored_event_names = std::to_array<std::string_view>(
    {"created", "received", "finished", "terminated", "rejected", "expired", "lost"});

constexpr duration longest_delay = std::chrono::minutes{5};

/// An upload has each kind of event at most once at each offset.
std::string event_id_of(const std::string& kind, const upload& row) {
  const std::string facts = row.id.text() + ' ' +
                            std::to_string(row.created_at.time_since_epoch().count()) + ' ' + kind +
                            ' ' + std::to_string(row.offset);
  return "evt_" + to_hex(sha256(facts).substr(0, 16));
}

outbox_event read_event(const sql::row& cells) {
  const auto kind = std::ranges::find(stored_event_names, sql::to_text(cells.at(9)));
  if (kind == stored_event_names.end())
    fail(errc::internal, "An event in the database is damaged.",
         "upload " + printable(sql::to_text(cells.at(0))));
  return {.id = sql::to_text(cells.at(8)),
          .kind = static_cast<event_kind>(kind - stored_event_names.begin()),
          .at = sql::to_time(cells.at(10)),
          .row = read_upload(cells),
          .attempts = static_cast<std::uint32_t>(sql::to_count(cells.at(11)) + 1)};
}

duration delay_after(std::uint32_t attempts) {
  return std::min(longest_delay, duration{500} * (1 << std::min(attempts, 10U)));
}

}  // namespace

void append_event(std::vector<sql::statement>& writes, event_kind kind, const upload& row,
                  timestamp now) {
  const std::string name(stored_event_names.at(static_cast<std::size_t>(kind)));
  if (kind == event_kind::received)
    writes.push_back({"DELETE FROM outbox WHERE id = $1 AND kind = 'received' AND attempts = 0",
                      {row.id.text()}});
  writes.push_back(
      {"INSERT INTO outbox (id, position, event_id, kind, happened_at, due_at, tenant, created_at, "
       "state, token, terms, progress) VALUES ($1, (SELECT COALESCE(MAX(position), 0) + 1 FROM "
       "outbox WHERE id = $1), $2, $3, $4, $4, $5, $6, $7, $8, $9, $10)",
       {row.id.text(), event_id_of(name, row), name, sql::of(now), row.tenant,
        sql::of(row.created_at), std::string(name_of(row.state)), sql::of(number_of(row.token)),
        pack_terms(row), pack_progress(row)}});
}

std::vector<outbox_event> outbox::claim(std::size_t limit, duration lease,
                                        const std::function<void(const error&)>& on_damage) const {
  std::vector<outbox_event> events;
  database_.write([&](sql::connection& link) {
    const timestamp now = link.now();
    const sql::rows found = link.run(
        {"SELECT id, tenant, created_at, state, token, terms, progress, '', event_id, kind, "
         "happened_at, attempts FROM outbox AS head WHERE due_at <= $1 AND position = (SELECT "
         "MIN(position) FROM outbox WHERE id = head.id) ORDER BY due_at LIMIT $2 FOR UPDATE SKIP "
         "LOCKED",
         {sql::of(now), sql::of(limit)}});
    events.clear();
    std::vector<sql::statement> writes;
    for (const sql::row& cells : found) {
      const result<> read = catch_failure([&] { events.push_back(read_event(cells)); });
      if (!read && on_damage) on_damage(read.error());
      writes.push_back(
          {"UPDATE outbox SET due_at = $3, attempts = attempts + CASE WHEN event_id = $2 "
           "THEN 1 ELSE 0 END WHERE id = $1",
           {cells.at(0), cells.at(8), sql::of(now + (read ? lease : longest_delay))}});
    }
    link.run_all(writes);
  });
  return events;
}

void outbox::finish(std::span<const outbox_event> events) const {
  if (events.empty()) return;
  database_.write([&](sql::connection& link) {
    std::vector<sql::statement> writes;
    for (const outbox_event& event : events) {
      writes.push_back(
          {"DELETE FROM outbox WHERE id = $1 AND event_id = $2", {event.row->id.text(), event.id}});
      writes.push_back({"UPDATE outbox SET due_at = happened_at WHERE id = $1 AND attempts = 0",
                        {event.row->id.text()}});
    }
    link.run_all(writes);
  });
}

void outbox::postpone(std::span<const outbox_event> events) const {
  if (events.empty()) return;
  database_.write([&](sql::connection& link) {
    const timestamp now = link.now();
    std::vector<sql::statement> writes;
    for (const outbox_event& event : events)
      writes.push_back(
          {"UPDATE outbox SET due_at = $4 WHERE id = $1 AND EXISTS (SELECT 1 FROM outbox "
           "WHERE id = $1 AND event_id = $2 AND attempts = $3)",
           {event.row->id.text(), event.id, sql::of(event.attempts),
            sql::of(now + delay_after(event.attempts))}});
    link.run_all(writes);
  });
}

outbox_backlog outbox::backlog() const {
  outbox_backlog found;
  database_.read([&](sql::connection& link) {
    const sql::row cells = link.run({"SELECT COUNT(*), MIN(happened_at) FROM outbox"}).at(0);
    found.depth = sql::to_count(cells.at(0));
    if (found.depth > 0) found.age = std::max(duration{}, link.now() - sql::to_time(cells.at(1)));
  });
  return found;
}

}  // namespace berth
