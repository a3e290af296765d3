#include "persistence/metadata/format1/migration.hpp"

#include <array>

#include "base/result.hpp"
#include "persistence/metadata/format1/record.hpp"
#include "persistence/metadata/ledger.hpp"
#include "persistence/metadata/outbox.hpp"
#include "persistence/metadata/record.hpp"
#include "persistence/metadata/schema.hpp"
#include "persistence/metadata/values.hpp"

namespace berth::format1 {
namespace {

constexpr std::int64_t batch_rows = 2000;
constexpr std::int64_t batch_bytes = std::int64_t{8} << 20;

using statements = std::vector<sql::statement>;

/// Returns the new columns for an upload or event that cannot be read. They keep the old text, so
/// the migration goes on, nothing is lost, and `berth check` still reports the row.
sql::row damaged_columns(const sql::row& old) {
  const sql::value none;
  return {old[0], old[1], none, none, "plain", old[2], "{}",   old[5],
          old[3], old[4], none, 0,    none,    old[2], old[2], old[6]};
}

void convert_upload(const sql::row& old, statements& writes) {
  const result<upload> row = catch_failure([&] { return read_upload(old); });
  if (row) {
    writes.push_back(insert_upload(row.value()));
    add_pending_bytes(writes, end_user_of(row.value()), usage_of(row.value()).pending_bytes);
    return;
  }
  sql::row cells = damaged_columns(old);
  cells.insert(cells.end(), old.begin() + 7, old.end());
  writes.push_back(
      {"INSERT INTO berth_upload_rows (" BERTH_UPLOAD_COLUMNS
       ", search_name, bytes, open_uploads, pending_bytes) VALUES ($1, $2, $3, $4, $5, "
       "$6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21)",
       std::move(cells)});
}

void convert_event(const sql::row& old, statements& writes) {
  const result<upload> row = catch_failure([&] { return read_upload(old); });
  sql::row cells = row ? snapshot_columns(row.value()) : damaged_columns(old);
  cells.insert(cells.end(), old.begin() + 8, old.end());
  writes.push_back(
      {"INSERT INTO berth_outbox (" BERTH_SNAPSHOT_COLUMNS
       ", position, event_id, event, happened_at, due_at, attempts) VALUES ($1, $2, $3, "
       "$4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, "
       "$21, $22)",
       std::move(cells)});
  writes.push_back(hold_later_events(old.at(0)));
}

struct old_table {
  std::string_view name;
  /// Batches are ranges of this column, which begins the primary key.
  std::string_view key;
  std::string_view columns;
  /// Null if the columns are copied as they are, to the table of the same name with `berth_`.
  void (*convert)(const sql::row&, statements&) = nullptr;
  std::string_view row_size = "0";

  std::string renamed() const { return "berth_format1_" + std::string(name); }
};

constexpr auto old_tables = std::to_array<old_table>({
    {"secrets", "name", "name, secret"},
    {"api_keys", "id", "id, hash, tenant, scopes, label, created_at, revoked_at"},
    {"tenants", "name", "name, max_bytes, max_open_uploads, bytes, open_uploads, pending_bytes"},
    {"state_counts", "tenant", "tenant, state, uploads"},
    {"grants", "id", "id, expires_at, max_part_bytes, uploads, parts, part_bytes"},
    {"outbox", "id",
     BERTH_FORMAT1_COLUMNS ", '', position, event_id, kind, happened_at, due_at, attempts",
     convert_event, "length(terms) + length(progress)"},
    {"uploads", "id",
     BERTH_FORMAT1_COLUMNS ", history, search_name, bytes, open_uploads, pending_bytes",
     convert_upload, "length(terms) + length(progress) + length(history)"},
});

/// Guesses whether hooks were in use, from whether the newest upload has an `origin`.
bool has_hooks(sql::connection& link) {
  const sql::rows newest =
      link.run({"SELECT " BERTH_FORMAT1_COLUMNS
                ", '' FROM berth_format1_uploads ORDER BY created_at DESC LIMIT 1"});
  const result<upload> row =
      catch_failure([&] { return newest.empty() ? upload{} : read_upload(newest[0]); });
  return row && !row->origin.empty();
}

}  // namespace

bool is_present(sql::connection& link) {
  return sql::has_column(link, "store", "paired") &&
         sql::has_column(link, "uploads", "recovery_due_at");
}

void begin_migration(sql::connection& link) {
  // Rename the tables in the order in which the old version locks them, to avoid a deadlock.
  for (auto table = old_tables.rbegin(); table != old_tables.rend(); ++table)
    sql::run_script(link,
                    "ALTER TABLE " + std::string(table->name) + " RENAME TO " + table->renamed());
  sql::create_schema(link);
  link.run(
      {"INSERT INTO berth_store (id, version, migrating_from, paired, has_admin_key, events) "
       "SELECT id, 2, 1, paired, (SELECT COUNT(*) FROM berth_format1_api_keys WHERE label = "
       "'admin.key'), $1 FROM store",
       {has_hooks(link) ? "created,received,finished,terminated,rejected,expired,lost" : ""}});
  // Through the view, the old version finds a newer format and refuses to start.
  sql::run_script(link,
                  "DROP TABLE store; CREATE VIEW store AS SELECT id, version FROM berth_store");
}

void migration::move_batch(sql::connection& link) {
  if (table_ == old_tables.size()) {
    for (const old_table& table : old_tables)
      sql::run_script(link, "DROP TABLE " + table.renamed());
    link.run({"UPDATE berth_store SET migrating_from = NULL"});
    return;
  }
  const old_table& table = old_tables.at(table_);
  const std::string key(table.key);
  const std::string columns(table.columns);
  const std::string later_rows = " FROM " + table.renamed() + " WHERE " + key + " >= $1";
  const sql::rows sizes = link.run({"SELECT " + key + ", " + std::string(table.row_size) +
                                        later_rows + " ORDER BY " + key + " LIMIT $2",
                                    {last_key_, batch_rows}});
  if (sizes.empty()) {
    *this = {};
    table_ = &table - old_tables.data() + 1;
    return;
  }

  sql::row range{last_key_};
  std::int64_t bytes = 0;
  for (auto next = sizes.begin(); next != sizes.end() && bytes < batch_bytes; ++next, ++moved_) {
    last_key_ = sql::to_text(next->at(0));
    bytes += sql::to_integer(next->at(1));
  }
  range.emplace_back(last_key_);
  const std::string batch = later_rows + " AND " + key + " <= $2";
  if (table.convert == nullptr) {
    link.run({"INSERT INTO berth_" + std::string(table.name) + " (" + columns + ") SELECT " +
                  columns + batch,
              range});
  } else {
    statements writes;
    const std::string query = "SELECT " + columns + batch;
    for (const sql::row& old : link.run({query, range})) table.convert(old, writes);
    link.run_all(writes);
  }
  link.run({"DELETE" + batch, range});
}

std::string migration::describe_progress() const {
  if (table_ == old_tables.size()) return "The migration has moved all rows.";
  return "The migration has moved " + std::to_string(moved_) + " rows of the table " +
         std::string(old_tables.at(table_).name) + ".";
}

}  // namespace berth::format1
