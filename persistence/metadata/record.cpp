#include "persistence/metadata/record.hpp"

#include <tuple>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "messages/path.hpp"
#include "persistence/metadata/json_members.hpp"

namespace berth {

// The names of members are part of the schema.

void members(auto each, segment& run) {
  each("token", run.token);
  each("length", run.length);
  each("sealed", run.sealed);
}

void members(auto each, source& made) {
  each("token", made.token);
  each("length", made.length);
  each("notes", made.store_state);
}

void members(auto each, recovery_entry& entry) {
  each("since", entry.since);
  each("attempts", entry.attempts);
  each("parked", entry.parked);
  each("last_error", entry.last_error);
  each("missing_since", entry.missing_since);
}

void members(auto each, verdict& outcome) {
  each("code", outcome.code);
  each("reason", outcome.reason);
}

namespace {

struct terms_column {
  upload& row;
  /// The client's exact header. It is stored only if the column `metadata` cannot reproduce it.
  std::string metadata_header;
};

void members(auto each, terms_column& column) {
  upload& row = column.row;
  each("metadata_header", column.metadata_header);
  each("predates_owners", row.predates_owners);
  each("parts", row.parts);
  each("concat_header", row.concat_header);
  each("grant", row.allowed.grant_id);
  each("max_size", row.allowed.max_size);
  each("types", row.allowed.types);
  each("stated_metadata_digest", row.stated_metadata_digest);
  each("origin", row.origin);
}

auto fixed_members_of(const upload& row) {
  return std::tie(row.id, row.tenant, row.path, row.kind, row.created_at, row.metadata, row.parts,
                  row.concat_header, row.allowed, row.stated_metadata_digest, row.origin);
}

struct progress_column {
  upload& row;
};

void members(auto each, progress_column& column) {
  upload& row = column.row;
  each("idempotency_key", row.idempotency_key);
  each("outcome", row.outcome);
  each("writing", row.writing);
  each("lease_until", row.lease_until);
  each("reserved", row.reserved);
  each("segments", row.staged.segments);
  each("seals", row.staged.seals);
  each("staging_notes", row.staged.store_state);
  each("digest_state", row.digest_state);
  each("client_digest", row.client_digest);
  each("source", row.approved_source);
  each("pins", row.pins);
  each("pinned_until", row.pinned_until);
  each("awaited_part", row.awaited_part);
  each("recovery", row.recovery);
  each("purged", row.purged);
  each("content_missing", row.content_missing);
}

std::string text_of_column(const auto& column) {
  return stored_json::make_text([&](boost::json::value& out) { stored_json::write(out, column); });
}

void read_column(const sql::value& cell, auto& column) {
  stored_json::use_text(sql::to_text(cell),
                        [&](const boost::json::value& in) { stored_json::read(in, column); });
}

/// Returns the pairs as a JSON object, in the client's order.
std::string text_of_metadata(const upload_metadata::pair_list& pairs) {
  return stored_json::make_text([&](boost::json::value& out) {
    boost::json::object& object = out.emplace_object();
    for (const auto& [key, value] : pairs) stored_json::write(object[key], value);
  });
}

std::string text_of_terms(const upload& row, const upload_metadata::pair_list& pairs) {
  terms_column terms{const_cast<upload&>(row)};
  if (upload_metadata(pairs) != row.metadata) terms.metadata_header = row.metadata.encoded();
  return text_of_column(terms);
}

upload_metadata read_metadata(const sql::value& cell) {
  upload_metadata::pair_list pairs;
  stored_json::use_text(sql::to_text(cell), [&](const boost::json::value& in) {
    for (const auto& [key, value] : in.as_object())
      stored_json::read(value, pairs.emplace_back(key, "").second);
  });
  return upload_metadata(pairs);
}

sql::value idempotency_of(const upload& row) {
  if (row.idempotency_key.empty()) return {};
  return idempotency_column(row, row.owner);
}

/// Appends the values of the last eight of `BERTH_SNAPSHOT_COLUMNS`.
void add_changing_columns(sql::row& cells, const upload& row) {
  cells.emplace_back(std::string(name_of(row.state)));
  cells.push_back(sql::of(number_of(row.token)));
  cells.push_back(sql::of(row.length));
  cells.push_back(sql::of(row.offset));
  cells.push_back(sql::of_optional_text(to_hex(row.digest)));
  cells.push_back(sql::of(row.updated_at));
  cells.push_back(sql::of(row.expires_at));
  cells.emplace_back(text_of_column(progress_column{const_cast<upload&>(row)}));
}

/// Appends the history, and the seven columns that are derived for indexes and sums.
void add_bookkeeping_columns(sql::row& cells, const upload& row) {
  const usage used = usage_of(row);
  cells.emplace_back(row.history.encoded());
  cells.insert(cells.end(), {sql::of(recovery_due_at(row)), sql::of(cleanup_due_at(row)),
                             row.recovery ? sql::of(row.recovery->since) : sql::value{}, used.bytes,
                             used.open_uploads, used.pending_bytes,
                             sql::of_optional_text(row.awaited_part.text())});
}

template <class T>
T expect_parsed(std::optional<T> parsed) {
  if (!parsed) sql::fail_damaged();
  return std::move(*parsed);
}

void fill_upload(upload& row, const sql::row& cells) {
  auto next = cells.begin();
  row.id = expect_parsed(upload_id::parse(sql::to_text(*next++)));
  row.tenant = sql::to_text(*next++);
  row.owner = sql::to_optional_text(*next++);
  row.path = sql::to_optional_text(*next++);
  row.kind = expect_parsed(parse_kind(sql::to_text(*next++)));
  row.created_at = sql::to_time(*next++);
  row.metadata = read_metadata(*next++);
  terms_column terms{row};
  read_column(*next++, terms);
  if (!terms.metadata_header.empty())
    row.metadata = upload_metadata::parse(terms.metadata_header).value();
  row.state = expect_parsed(parse_state(sql::to_text(*next++)));
  row.token = fencing_token{sql::to_count(*next++)};
  row.length = sql::to_optional_count(*next++);
  row.offset = sql::to_count(*next++);
  row.digest = expect_parsed(from_hex(sql::to_optional_text(*next++)));
  row.updated_at = sql::to_time(*next++);
  row.expires_at = sql::to_time(*next++);
  progress_column progress{row};
  read_column(*next++, progress);
  row.history = upload_history(sql::to_text(*next));
}

}  // namespace

snapshot read_upload(const sql::row& cells) {
  auto row = std::make_shared<upload>();
  if (!catch_failure([&] { fill_upload(*row, cells); }))
    sql::fail_damaged("upload " + printable(sql::to_text(cells.at(0))));
  return row;
}

std::vector<snapshot> read_uploads(const sql::rows& found) {
  std::vector<snapshot> all;
  all.reserve(found.size());
  for (const sql::row& cells : found) all.push_back(read_upload(cells));
  return all;
}

sql::row snapshot_columns(const upload& row) {
  const upload_metadata::pair_list pairs = row.metadata.pairs();
  sql::row cells;
  cells.reserve(upload_column_count + 9);
  cells.emplace_back(row.id.text());
  cells.emplace_back(row.tenant);
  cells.push_back(sql::of_optional_text(row.owner));
  cells.push_back(sql::of_optional_text(row.path));
  cells.emplace_back(std::string(name_of(row.kind)));
  cells.push_back(sql::of(row.created_at));
  cells.emplace_back(text_of_metadata(pairs));
  cells.emplace_back(text_of_terms(row, pairs));
  add_changing_columns(cells, row);
  return cells;
}

bool has_same_terms(const upload& one, const upload& other) {
  return fixed_members_of(one) == fixed_members_of(other);
}

std::string searchable(std::string_view text) {
  return lower_case(printable(text));
}

std::string tenant_key(std::string_view tenant, std::string_view name) {
  return to_hex(sha256(std::string(tenant).append("\n").append(name)).substr(0, 20));
}

std::string idempotency_column(const upload& row, const std::string& owner) {
  return tenant_key(row.tenant, (owner.empty() ? "" : owner + '\n') + row.idempotency_key);
}

sql::statement select_for_update(const upload_id& id) {
  return {BERTH_SELECT_UPLOADS " WHERE id = $1 FOR UPDATE", {id.text()}};
}

sql::statement insert_upload(const upload& row) {
  sql::row cells = snapshot_columns(row);
  add_bookkeeping_columns(cells, row);
  cells.emplace_back(searchable(file_name_in(row.metadata).value_or("")));
  cells.push_back(idempotency_of(row));
  return {"INSERT INTO berth_upload_rows (" BERTH_UPLOAD_COLUMNS
          ", recovery_due_at, cleanup_due_at, queued_at, bytes, open_uploads, pending_bytes, "
          "awaited_part, search_name, idempotency) "
          "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, "
          "$13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26)",
          std::move(cells)};
}

sql::statement update_upload(const upload& before, const upload& after) {
  sql::row cells;
  cells.reserve(upload_column_count + 1);
  add_changing_columns(cells, after);
  add_bookkeeping_columns(cells, after);
  cells.insert(cells.end(), {after.id.text(), sql::of(number_of(before.token))});
  // If the stored token differs, the CASE gives NULL, which the NOT NULL column refuses.
  return {
      "UPDATE berth_upload_rows SET state = $1, "
      "token = CASE WHEN token = $18 THEN CAST($2 AS BIGINT) END, length = $3, upload_offset = $4, "
      "sha256 = $5, updated_at = $6, expires_at = $7, progress = $8, history = $9, "
      "recovery_due_at = $10, cleanup_due_at = $11, queued_at = $12, bytes = $13, "
      "open_uploads = $14, pending_bytes = $15, awaited_part = $16 WHERE id = $17",
      std::move(cells)};
}

sql::statement update_owner_and_key(const upload& row) {
  return {"UPDATE berth_upload_rows SET owner = $2, idempotency = $3, terms = $4 WHERE id = $1",
          {row.id.text(), sql::of_optional_text(row.owner), idempotency_of(row),
           text_of_terms(row, row.metadata.pairs())}};
}

}  // namespace berth
