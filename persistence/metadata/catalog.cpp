#include "persistence/metadata/catalog.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "base/encoding.hpp"
#include "base/result.hpp"
#include "persistence/metadata/record.hpp"
#include "persistence/metadata/values.hpp"

namespace berth {
namespace {

/// Where a page ended: the time by which it is ordered, and the id among equal times.
struct page_position {
  std::int64_t time_ms = 0;
  std::string id;
};

std::string cursor_at(timestamp time, const upload& row) {
  return to_hex(std::to_string(time.time_since_epoch().count()) + ' ' + row.id.text());
}

page_position parse_cursor(const std::string& cursor, std::int64_t first_time_ms) {
  if (cursor.empty()) return {.time_ms = first_time_ms};
  const std::string text = from_hex(cursor).value_or("");
  page_position position;
  const auto [end, fault] =
      std::from_chars(text.data(), text.data() + text.size(), position.time_ms);
  if (fault == std::errc{} && *end == ' ') position.id = text.substr(end + 1 - text.data());
  if (!upload_id::parse(position.id))
    fail(errc::invalid_request, "The cursor is not one that a listing gave.");
  return position;
}

/// Runs a query whose last parameter is its limit. It reads one extra row to see if a page follows.
upload_page read_page(sql::database& database, sql::statement query, std::size_t limit,
                      timestamp (*time_of)(const upload&)) {
  limit = std::clamp<std::size_t>(limit, 1, catalog::page_limit);
  query.parameters.push_back(sql::of(limit + 1));
  upload_page page{.uploads = read_uploads(sql::select(database, query))};
  if (page.uploads.size() <= limit) return page;
  page.uploads.pop_back();
  page.next = cursor_at(time_of(*page.uploads.back()), *page.uploads.back());
  return page;
}

std::string like_literal(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped.append(c == '%' || c == '_' || c == '!' ? "!" : "").push_back(c);
  return escaped;
}

/// Whether the search is the whole id of an upload. The listing can then look it up, and need not
/// scan.
bool is_whole_id(sql::database& database, const std::string& search) {
  return search.size() >= 32 && upload_id::parse(search) &&
         !sql::select(database, {"SELECT 1 FROM berth_upload_rows WHERE id = $1", {search}})
              .empty();
}

/// Returns the SQL of a listing, and fills `cells` with its parameters.
std::string listing_query(const upload_filter& filter, const page_position& end, bool by_id,
                          sql::row& cells) {
  const auto parameter = [&](sql::value cell) {
    cells.push_back(std::move(cell));
    return "$" + std::to_string(cells.size());
  };
  std::string text = BERTH_SELECT_UPLOADS " WHERE (created_at, id) < (";
  text.append(parameter(end.time_ms)).append(", ").append(parameter(end.id)).append(")");
  if (filter.created_from) text += " AND created_at >= " + parameter(sql::of(*filter.created_from));
  if (!filter.tenant.empty()) text += " AND tenant = " + parameter(filter.tenant);
  if (!filter.owner.empty()) text += " AND owner = " + parameter(filter.owner);
  if (filter.state) text += " AND state = " + parameter(std::string(name_of(*filter.state)));
  // This repeats the condition of the partial index, or the database would not use it.
  if (filter.state && filter.state != upload_state::ready) text += " AND state <> 'READY'";
  if (by_id) {
    text += " AND id = " + parameter(filter.search);
  } else if (!filter.search.empty()) {
    const std::string literal = like_literal(searchable(filter.search));
    text += " AND (LOWER(id) LIKE " + parameter(literal + "%") + " ESCAPE '!'";
    text += " OR search_name LIKE " + parameter("%" + literal + "%") + " ESCAPE '!')";
  }
  return text + " ORDER BY created_at DESC, id DESC LIMIT $" + std::to_string(cells.size() + 1);
}

}  // namespace

upload_page catalog::list(const upload_filter& filter, const std::string& cursor,
                          std::size_t limit) const {
  page_position end = parse_cursor(cursor, INT64_MAX);
  if (filter.created_before && filter.created_before->time_since_epoch().count() <= end.time_ms)
    end = {.time_ms = filter.created_before->time_since_epoch().count()};
  if (!filter.tenant.empty() && !is_name(filter.tenant)) return {};
  sql::row cells;
  const std::string text = listing_query(filter, end, is_whole_id(database_, filter.search), cells);
  return read_page(database_, {text, cells}, limit,
                   [](const upload& row) { return row.created_at; });
}

upload_page catalog::recovery_queue(const std::string& cursor, std::size_t limit) const {
  const page_position start = parse_cursor(cursor, -1);
  return read_page(
      database_,
      {BERTH_SELECT_UPLOADS " WHERE queued_at IS NOT NULL AND "
                            "(queued_at, id) > ($1, $2) ORDER BY queued_at, id LIMIT $3",
       {start.time_ms, start.id}},
      limit, [](const upload& row) { return row.recovery ? row.recovery->since : timestamp{}; });
}

scanned_page catalog::scan(const std::string& cursor, std::size_t limit) const {
  limit = std::clamp<std::size_t>(limit, 1, page_limit);
  const sql::rows found = sql::select(
      database_,
      {BERTH_SELECT_UPLOADS " WHERE id > $1 ORDER BY id LIMIT $2", {cursor, sql::of(limit + 1)}});
  scanned_page page;
  for (const sql::row& cells : found | std::views::take(limit))
    if (!catch_failure([&] { page.uploads.push_back(read_upload(cells)); }))
      page.damaged.push_back(sql::to_text(cells.at(0)));
  if (found.size() > limit) page.next = sql::to_text(found[limit - 1].at(0));
  return page;
}

upload_counts catalog::counts() const {
  const std::vector<sql::statement> queries{
      {"SELECT state, CAST(SUM(uploads) AS BIGINT) FROM berth_state_counts WHERE uploads > 0 GROUP "
       "BY "
       "state"},
      {"SELECT CAST(SUM(bytes) AS BIGINT), CAST(SUM(open_uploads) AS BIGINT), "
       "CAST(SUM(pending_bytes) AS BIGINT) FROM berth_tenants"},
      {"SELECT COUNT(*), COUNT(recovery_due_at), MIN(queued_at) FROM berth_upload_rows WHERE "
       "queued_at IS "
       "NOT NULL"}};
  upload_counts counts;
  database_.read([&](sql::connection& link) {
    const std::vector<sql::rows> answers = link.run_all(queries);
    for (const sql::row& cells : answers.at(0))
      if (const auto state = parse_state(sql::to_text(cells.at(0))))
        counts.by_state[*state] = sql::to_count(cells.at(1));
    if (const sql::row& sums = answers.at(1).at(0); !sql::is_null(sums.at(0)))
      counts.used = {sql::to_integer(sums.at(0)), sql::to_integer(sums.at(1)),
                     sql::to_integer(sums.at(2))};
    const sql::row& queue = answers.at(2).at(0);
    counts.queued = sql::to_count(queue.at(0));
    counts.parked = counts.queued - sql::to_count(queue.at(1));
    if (counts.queued > 0)
      counts.queue_age = std::max(duration{}, link.now() - sql::to_time(queue.at(2)));
  });
  return counts;
}

std::vector<usage_mismatch> catalog::usage_mismatches() const {
  const sql::statement query{
      "SELECT name, CAST(SUM(bytes) AS BIGINT), CAST(SUM(open_uploads) AS BIGINT), "
      "CAST(SUM(pending_bytes) AS BIGINT) FROM (SELECT name, bytes, open_uploads, pending_bytes "
      "FROM berth_tenants UNION ALL SELECT tenant, -SUM(bytes), -SUM(open_uploads), "
      "-SUM(pending_bytes) "
      "FROM berth_upload_rows GROUP BY tenant) AS sides GROUP BY name "
      "HAVING SUM(bytes) <> 0 OR SUM(open_uploads) <> 0 OR SUM(pending_bytes) <> 0 ORDER BY name"};
  std::vector<usage_mismatch> found;
  for (const sql::row& cells : sql::select(database_, query))
    found.push_back({sql::to_text(cells.at(0)),
                     {sql::to_integer(cells.at(1)), sql::to_integer(cells.at(2)),
                      sql::to_integer(cells.at(3))}});
  return found;
}

}  // namespace berth
