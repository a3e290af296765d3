#include <array>

#include "messages/encoding.hpp"
#include "messages/host.hpp"
#include "messages/result.hpp"
#include "persistence/metadata/open.hpp"
#include "persistence/metadata/values.hpp"

namespace berth::sql {
namespace {

/// Each script takes the schema to the next version, and never changes once it is released. Times
/// are milliseconds since 1970. `record.hpp` describes the columns of an upload. The listing
/// indexes hold `search_name`, so that a search does not read the rows. `receiving` seldom
/// changes, so a busy tenant's index entries stay as they are.
constexpr auto migrations = std::to_array<std::string_view>({R"(
CREATE TABLE uploads (
  id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  tenant TEXT COLLATE "C" NOT NULL,
  created_at BIGINT NOT NULL,
  state TEXT COLLATE "C" NOT NULL,
  token BIGINT NOT NULL,
  search_name TEXT NOT NULL,
  idempotency TEXT COLLATE "C",
  recovery_due_at BIGINT,
  cleanup_due_at BIGINT,
  queued_at BIGINT,
  bytes BIGINT NOT NULL,
  open_uploads BIGINT NOT NULL,
  pending_bytes BIGINT NOT NULL,
  terms TEXT NOT NULL,
  progress TEXT NOT NULL,
  history TEXT NOT NULL);
CREATE INDEX uploads_by_time ON uploads (created_at, id, search_name);
CREATE INDEX uploads_by_tenant ON uploads (tenant, created_at, id, search_name);
CREATE INDEX uploads_by_state ON uploads (state, created_at, id) WHERE state <> 'READY';
CREATE INDEX uploads_for_recovery ON uploads (recovery_due_at) WHERE recovery_due_at IS NOT NULL;
CREATE INDEX uploads_for_cleanup ON uploads (cleanup_due_at) WHERE cleanup_due_at IS NOT NULL;
CREATE INDEX uploads_queued ON uploads (queued_at, id) WHERE queued_at IS NOT NULL;
CREATE UNIQUE INDEX uploads_by_idempotency ON uploads (idempotency) WHERE idempotency IS NOT NULL;
CREATE TABLE tenants (
  name TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  max_bytes BIGINT,
  max_open_uploads BIGINT,
  bytes BIGINT NOT NULL DEFAULT 0,
  open_uploads BIGINT NOT NULL DEFAULT 0,
  pending_bytes BIGINT NOT NULL DEFAULT 0,
  receiving BOOLEAN GENERATED ALWAYS AS (pending_bytes <> 0) STORED);
CREATE INDEX tenants_receiving ON tenants (name) WHERE receiving;
CREATE TABLE state_counts (
  tenant TEXT COLLATE "C" NOT NULL,
  state TEXT COLLATE "C" NOT NULL,
  uploads BIGINT NOT NULL,
  PRIMARY KEY (tenant, state));
CREATE TABLE grants (
  id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  expires_at BIGINT,
  max_part_bytes BIGINT NOT NULL,
  uploads BIGINT NOT NULL DEFAULT 0,
  parts BIGINT NOT NULL DEFAULT 0,
  part_bytes BIGINT NOT NULL DEFAULT 0);
CREATE INDEX grants_by_expiry ON grants (expires_at) WHERE parts = 0;
CREATE TABLE outbox (
  id TEXT COLLATE "C" NOT NULL,
  position BIGINT NOT NULL,
  event_id TEXT NOT NULL,
  kind TEXT NOT NULL,
  happened_at BIGINT NOT NULL,
  due_at BIGINT NOT NULL,
  attempts BIGINT NOT NULL DEFAULT 0,
  tenant TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  state TEXT NOT NULL,
  token BIGINT NOT NULL,
  terms TEXT NOT NULL,
  progress TEXT NOT NULL,
  PRIMARY KEY (id, position));
CREATE INDEX outbox_by_due ON outbox (due_at, happened_at);
CREATE TABLE api_keys (
  id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
  hash TEXT COLLATE "C" NOT NULL UNIQUE,
  tenant TEXT COLLATE "C" NOT NULL,
  scopes BIGINT NOT NULL,
  label TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  revoked_at BIGINT);
CREATE TABLE secrets (name TEXT NOT NULL PRIMARY KEY, secret TEXT NOT NULL);
)"});

constexpr auto current_version = static_cast<std::int64_t>(migrations.size());
constexpr std::string_view select_version = "SELECT version FROM store";

std::int64_t checked_version(const rows& found) {
  const std::int64_t version = found.empty() ? 0 : to_integer(found.front().at(0));
  if (version > current_version)
    fail(errc::wrong_store, "The database has schema version " + std::to_string(version) +
                                ", and this berth knows only " + std::to_string(current_version) +
                                ". Upgrade berth.");
  return version;
}

void run_migration(connection& link, std::string_view script) {
  for (std::size_t end = 0; (end = script.find(';')) != std::string_view::npos;
       script.remove_prefix(end + 1))
    link.run({script.substr(1, end - 1)});
}

}  // namespace

void migrate(database& target) {
  // This fails on an empty database. Any other cause shows again below.
  const result<rows> found = catch_failure([&] { return select(target, {select_version}); });
  if (found && checked_version(found.value()) == current_version) return;
  target.write([](connection& link) {
    link.run({"SELECT pg_advisory_xact_lock(-1)"});
    link.run(
        {"CREATE TABLE IF NOT EXISTS store (id TEXT NOT NULL, version BIGINT NOT NULL, "
         "paired BIGINT NOT NULL)"});
    const std::int64_t version = checked_version(link.run({select_version}));
    if (version == 0)
      link.run({"INSERT INTO store VALUES ($1, 0, 0)", {to_hex(random_secret(16))}});
    for (const std::string_view script : std::span(migrations).subspan(version))
      run_migration(link, script);
    link.run({"UPDATE store SET version = $1", {current_version}});
  });
}

void pair_once(database& target, const std::function<bool()>& pair) {
  target.write([&](connection& link) {
    if (!link.run({"SELECT 1 FROM store WHERE paired = 0 FOR UPDATE"}).empty() && pair())
      link.run({"UPDATE store SET paired = 1"});
  });
}

void expect_current_schema(database& target) {
  target.read([](connection& link) { link.run({"SELECT 1"}); });
  const result<rows> found = catch_failure([&] { return select(target, {select_version}); });
  if (!found) fail(errc::wrong_store, "The database is not one of berth's.", found.error().detail);
  if (checked_version(found.value()) != current_version)
    fail(errc::wrong_store, "The database has an older schema. Start the server to upgrade it.");
}

}  // namespace berth::sql
