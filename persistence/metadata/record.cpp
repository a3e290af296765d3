#include "persistence/metadata/record.hpp"

#include <tuple>

#include "messages/digest.hpp"
#include "messages/encoding.hpp"
#include "persistence/metadata/packing.hpp"
#include "persistence/metadata/values.hpp"

namespace berth {

// The order of fields is part of the schema.

template <class Archive>
void visit_fields(Archive& archive, segment& run) {
  archive(run.token, run.length, run.sealed);
}

template <class Archive>
void visit_fields(Archive& archive, staging& staged) {
  archive(staged.segments, staged.seals, staged.notes);
}

template <class Archive>
void visit_fields(Archive& archive, source& made) {
  archive(made.token, made.length, made.notes);
}

template <class Archive>
void visit_fields(Archive& archive, restrictions& allowed) {
  archive(allowed.grant_id, allowed.max_size, allowed.types);
}

template <class Archive>
void visit_fields(Archive& archive, recovery_entry& entry) {
  archive(entry.since, entry.attempts, entry.parked, entry.last_error, entry.missing_since);
}

/// The code is stored by name, so that codes can be added anywhere.
void visit_fields(packer& archive, verdict& outcome) {
  archive(std::string(name_of(outcome.code)), outcome.reason);
}

void visit_fields(unpacker& archive, verdict& outcome) {
  std::string name;
  archive(name, outcome.reason);
  outcome.code = errc_named(name).value_or(outcome.code);
}

namespace {

template <class Upload>
auto terms_of(Upload& row) {
  return std::tie(row.kind, row.metadata, row.parts, row.concat_header, row.allowed,
                  row.stated_metadata_digest, row.origin);
}

template <class Upload>
auto progress_of(Upload& row) {
  return std::tie(row.idempotency_key, row.outcome, row.writing, row.lease_until, row.length,
                  row.reserved, row.offset, row.staged, row.digest_state, row.client_digest,
                  row.digest, row.approved_source, row.pins, row.pinned_until, row.recovery,
                  row.purged, row.updated_at, row.expires_at);
}

sql::value idempotency_of(const upload& row) {
  if (row.idempotency_key.empty()) return {};
  return tenant_key(row.tenant, row.idempotency_key);
}

std::string search_name_of(const upload& row) {
  if (const auto name = row.metadata.get("filename")) return searchable(*name);
  return searchable(row.metadata.get("name").value_or(""));
}

/// Parameters 1 to 11 of both writes, and room for the rest.
std::vector<sql::value> changing_columns(const upload& row) {
  std::vector<sql::value> cells;
  cells.reserve(16);
  cells.emplace_back(row.id.text());
  cells.emplace_back(std::string(name_of(row.state)));
  cells.push_back(sql::of(number_of(row.token)));
  cells.push_back(sql::of(recovery_due_at(row)));
  cells.push_back(sql::of(cleanup_due_at(row)));
  cells.push_back(row.recovery ? sql::of(row.recovery->since) : sql::value{});
  cells.emplace_back(pack_progress(row));
  cells.emplace_back(row.history.encoded());
  const usage used = usage_of(row);
  cells.insert(cells.end(), {used.bytes, used.open_uploads, used.pending_bytes});
  return cells;
}

void fill_upload(upload& row, const sql::row& cells) {
  std::optional<upload_id> id = upload_id::parse(sql::to_text(cells.at(0)));
  const std::optional<upload_state> state = parse_state(sql::to_text(cells.at(3)));
  if (!id || !state) fail(errc::internal, "A record in the database is damaged.");
  row.id = std::move(*id);
  row.tenant = sql::to_text(cells.at(1));
  row.created_at = sql::to_time(cells.at(2));
  row.state = *state;
  row.token = fencing_token{sql::to_count(cells.at(4))};
  std::apply(unpacker(sql::to_text(cells.at(5))), terms_of(row));
  std::apply(unpacker(sql::to_text(cells.at(6))), progress_of(row));
  row.history = upload_history(sql::to_text(cells.at(7)));
}

}  // namespace

snapshot read_upload(const sql::row& cells) {
  auto row = std::make_shared<upload>();
  const result<> filled = catch_failure([&] { fill_upload(*row, cells); });
  if (!filled)
    fail(errc::internal, filled.error().message, "upload " + printable(sql::to_text(cells.at(0))));
  return row;
}

std::vector<snapshot> read_uploads(const sql::rows& found) {
  std::vector<snapshot> all;
  all.reserve(found.size());
  for (const sql::row& cells : found) all.push_back(read_upload(cells));
  return all;
}

std::string pack_terms(const upload& row) {
  packer archive;
  std::apply(archive, terms_of(row));
  return std::move(archive).finish();
}

std::string pack_progress(const upload& row) {
  packer archive;
  std::apply(archive, progress_of(row));
  return std::move(archive).finish();
}

bool has_same_terms(const upload& one, const upload& other) {
  return one.id == other.id && one.tenant == other.tenant && one.created_at == other.created_at &&
         terms_of(one) == terms_of(other);
}

std::string searchable(std::string_view text) {
  std::string folded = printable(text);
  for (char& c : folded)
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  return folded;
}

std::string tenant_key(std::string_view tenant, std::string_view name) {
  return to_hex(sha256(std::string(tenant).append("\n").append(name)).substr(0, 20));
}

sql::statement select_for_update(const upload_id& id) {
  return {"SELECT " BERTH_UPLOAD_COLUMNS " FROM uploads WHERE id = $1 FOR UPDATE", {id.text()}};
}

sql::statement insert_upload(const upload& row) {
  std::vector<sql::value> cells = changing_columns(row);
  cells.emplace_back(row.tenant);
  cells.push_back(sql::of(row.created_at));
  cells.emplace_back(search_name_of(row));
  cells.push_back(idempotency_of(row));
  cells.emplace_back(pack_terms(row));
  return {
      "INSERT INTO uploads (id, state, token, recovery_due_at, cleanup_due_at, queued_at, "
      "progress, "
      "history, bytes, open_uploads, pending_bytes, tenant, created_at, search_name, idempotency, "
      "terms) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)",
      std::move(cells)};
}

sql::statement update_upload(const upload& before, const upload& after) {
  std::vector<sql::value> cells = changing_columns(after);
  cells.push_back(sql::of(number_of(before.token)));
  // Under another token the CASE gives NULL, which the column refuses.
  return {
      "UPDATE uploads SET token = CASE WHEN token = $12 THEN CAST($3 AS BIGINT) END, state = $2, "
      "recovery_due_at = $4, cleanup_due_at = $5, queued_at = $6, progress = $7, history = $8, "
      "bytes = $9, open_uploads = $10, pending_bytes = $11 WHERE id = $1",
      std::move(cells)};
}

sql::statement update_idempotency(const upload& row) {
  return {"UPDATE uploads SET idempotency = $2 WHERE id = $1",
          {row.id.text(), idempotency_of(row)}};
}

}  // namespace berth
