#include "persistence/metadata/schema.hpp"

#include <algorithm>

namespace berth::sql {
namespace {

/// Times are milliseconds since 1970. `record.hpp` describes these columns.
constexpr std::string_view snapshot_definitions = R"(
  id TEXT COLLATE "C" NOT NULL,
  tenant TEXT COLLATE "C" NOT NULL,
  owner TEXT COLLATE "C",
  path TEXT COLLATE "C",
  kind TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  state TEXT COLLATE "C" NOT NULL,
  token BIGINT NOT NULL,
  length BIGINT,
  upload_offset BIGINT NOT NULL,
  sha256 TEXT COLLATE "C",
  updated_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  metadata TEXT NOT NULL,
  terms TEXT NOT NULL,
  progress TEXT NOT NULL,)";

/// The listing indexes hold `search_name`, so that a search does not read the rows.
constexpr std::string_view rest_of_uploads = R"(
  search_name TEXT NOT NULL,
  idempotency TEXT COLLATE "C",
  recovery_due_at BIGINT,
  cleanup_due_at BIGINT,
  queued_at BIGINT,
  awaited_part TEXT COLLATE "C",
  bytes BIGINT NOT NULL,
  open_uploads BIGINT NOT NULL,
  pending_bytes BIGINT NOT NULL,
  history TEXT NOT NULL,
  PRIMARY KEY (id));
CREATE INDEX berth_uploads_by_time ON berth_upload_rows (created_at, id, search_name);
CREATE INDEX berth_uploads_by_tenant ON berth_upload_rows (tenant, created_at, id, search_name);
CREATE INDEX berth_uploads_by_owner ON berth_upload_rows (tenant, owner, created_at, id)
  WHERE owner IS NOT NULL;
CREATE INDEX berth_uploads_by_state ON berth_upload_rows (state, created_at, id)
  WHERE state <> 'READY';
CREATE INDEX berth_uploads_for_recovery ON berth_upload_rows (recovery_due_at)
  WHERE recovery_due_at IS NOT NULL;
CREATE INDEX berth_uploads_for_cleanup ON berth_upload_rows (cleanup_due_at, tenant)
  WHERE cleanup_due_at IS NOT NULL;
CREATE INDEX berth_uploads_queued ON berth_upload_rows (queued_at, id) WHERE queued_at IS NOT NULL;
CREATE INDEX berth_uploads_asleep ON berth_upload_rows (awaited_part, id)
  WHERE awaited_part IS NOT NULL;
CREATE UNIQUE INDEX berth_uploads_by_idempotency ON berth_upload_rows (idempotency)
  WHERE idempotency IS NOT NULL)";

/// `outbox.cpp` explains when `due_at` is NULL.
constexpr std::string_view rest_of_outbox = R"(
  position BIGINT NOT NULL,
  event_id TEXT NOT NULL,
  event TEXT NOT NULL,
  happened_at BIGINT NOT NULL,
  due_at BIGINT,
  attempts BIGINT NOT NULL DEFAULT 0,
  is_retry BIGINT GENERATED ALWAYS AS (CASE WHEN attempts > 0 THEN 1 ELSE 0 END) STORED,
  PRIMARY KEY (id, position));
CREATE INDEX berth_outbox_by_due ON berth_outbox (is_retry, tenant, due_at)
  WHERE due_at IS NOT NULL;
CREATE INDEX berth_outbox_by_age ON berth_outbox (happened_at))";

/// In `berth_store`, `migrating_from` is the older format while its rows are being moved, and
/// `events` lists the kinds that go to the outbox. A tenant's `receiving` seldom changes, so a busy
/// tenant's index entries stay as they are.
constexpr std::string_view other_tables = R"(
CREATE TABLE berth_store (
  id TEXT NOT NULL PRIMARY KEY,
  version BIGINT NOT NULL,
  migrating_from BIGINT,
  paired BIGINT NOT NULL DEFAULT 0,
  generation BIGINT NOT NULL DEFAULT 0,
  has_admin_key BIGINT NOT NULL DEFAULT 0,
  events TEXT NOT NULL DEFAULT '');

CREATE TABLE berth_tenants (
  name TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  max_bytes BIGINT,
  max_open_uploads BIGINT,
  bytes BIGINT NOT NULL DEFAULT 0,
  open_uploads BIGINT NOT NULL DEFAULT 0,
  pending_bytes BIGINT NOT NULL DEFAULT 0,
  receiving BOOLEAN GENERATED ALWAYS AS (pending_bytes <> 0) STORED);
CREATE INDEX berth_tenants_receiving ON berth_tenants (name) WHERE receiving;

CREATE TABLE berth_end_users (
  id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  pending_bytes BIGINT NOT NULL);

CREATE TABLE berth_state_counts (
  tenant TEXT COLLATE "C" NOT NULL,
  state TEXT COLLATE "C" NOT NULL,
  uploads BIGINT NOT NULL,
  PRIMARY KEY (tenant, state));

CREATE TABLE berth_grants (
  id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  expires_at BIGINT,
  max_part_bytes BIGINT NOT NULL,
  uploads BIGINT NOT NULL DEFAULT 0,
  parts BIGINT NOT NULL DEFAULT 0,
  part_bytes BIGINT NOT NULL DEFAULT 0);
CREATE INDEX berth_grants_by_expiry ON berth_grants (expires_at) WHERE parts = 0;

CREATE TABLE berth_api_keys (
  id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  hash TEXT COLLATE "C" NOT NULL UNIQUE,
  tenant TEXT COLLATE "C" NOT NULL,
  scopes BIGINT NOT NULL,
  label TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  revoked_at BIGINT);

CREATE TABLE berth_secrets (name TEXT COLLATE "C" NOT NULL PRIMARY KEY, secret TEXT NOT NULL))";

/// Returns the SQL that makes `berth_uploads`, the documented view for reading uploads.
std::string uploads_view(bool postgres) {
  const auto time_of = [postgres](const std::string& column) {
    return postgres ? "to_timestamp(" + column + " / 1000.0)"
                    : "strftime('%Y-%m-%dT%H:%M:%fZ', " + column + " / 1000.0, 'unixepoch')";
  };
  return std::string(
             "CREATE VIEW berth_uploads AS SELECT id, tenant, owner, path, kind, state, length, "
             "upload_offset, sha256, ") +
         (postgres ? "CAST(metadata AS JSONB)" : "metadata") + " AS metadata, " +
         time_of("created_at") + " AS created_at, " + time_of("updated_at") +
         " AS updated_at, CASE WHEN state IN ('UPLOADING', 'VERIFYING', 'HELD', 'CONFLICT') THEN " +
         time_of("expires_at") + " END AS expires_at FROM berth_upload_rows";
}

}  // namespace

void create_schema(connection& link) {
  run_script(link, std::string("CREATE TABLE berth_upload_rows (")
                       .append(snapshot_definitions)
                       .append(rest_of_uploads));
  run_script(link, std::string("CREATE TABLE berth_outbox (")
                       .append(snapshot_definitions)
                       .append(rest_of_outbox));
  run_script(link, other_tables);
  run_script(link, uploads_view(link.is_postgres()));
}

bool has_column(connection& link, const std::string& table, const std::string& column) {
  const std::string_view query =
      link.is_postgres()
          ? "SELECT 1 FROM pg_attribute WHERE attrelid = (SELECT oid FROM pg_class WHERE relname = "
            "$1 AND pg_table_is_visible(oid)) AND attname = $2"
          : "SELECT 1 FROM pragma_table_info($1) WHERE name = $2";
  return !link.run({query, {table, column}}).empty();
}

void run_script(connection& link, std::string_view script) {
  while (!script.empty()) {
    script.remove_prefix(script.find_first_not_of(" \n"));
    const std::string_view one = script.substr(0, script.find(';'));
    link.run({one});
    script.remove_prefix(std::min(script.size(), one.size() + 1));
  }
}

}  // namespace berth::sql
