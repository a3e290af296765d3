#include "persistence/metadata/ledger.hpp"

#include <algorithm>
#include <utility>

#include "base/digest.hpp"
#include "persistence/metadata/record.hpp"
#include "persistence/metadata/schema.hpp"
#include "persistence/metadata/values.hpp"

namespace berth {
namespace {

/// Limits the number of parts under a grant. The size limit alone would allow any number of empty
/// ones.
constexpr std::uint64_t parts_per_granted_upload = 1000;

usage usage_added(const upload* before, const upload& after) {
  const usage old = before != nullptr ? usage_of(*before) : usage{};
  const usage now = usage_of(after);
  return {.bytes = now.bytes - old.bytes,
          .open_uploads = now.open_uploads - old.open_uploads,
          .pending_bytes = now.pending_bytes - old.pending_bytes};
}

/// Whether `more` takes `used` past `limit`. Giving back is always allowed.
bool passes_limit(std::int64_t used, std::int64_t more, std::optional<std::uint64_t> limit) {
  return more > 0 &&
         more > static_cast<std::int64_t>(std::min(limit.value_or(unlimited), unlimited)) -
                    std::max<std::int64_t>(used, 0);
}

std::int64_t capped_product(std::uint64_t one, std::uint64_t other) {
  return static_cast<std::int64_t>(other != 0 && one > unlimited / other ? unlimited : one * other);
}

/// The number of a tenant's advisory lock. It is positive, and the same on every node.
std::int64_t lock_number(const std::string& tenant) {
  std::int64_t number = 1;
  for (const char byte : sha256(tenant).substr(0, 7))
    number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

}  // namespace

std::string end_user_of(const upload& row) {
  if (row.tenant == anonymous_tenant) return row.tenant;
  if (!row.owner.empty()) return tenant_key(row.tenant, row.owner);
  return row.allowed.grant_id;
}

void add_pending_bytes(std::vector<sql::statement>& writes, const std::string& end_user,
                       std::int64_t bytes) {
  if (end_user.empty() || bytes == 0) return;
  writes.push_back(
      {"INSERT INTO berth_end_users VALUES ($1, $2) ON CONFLICT (id) "
       "DO UPDATE SET pending_bytes = berth_end_users.pending_bytes + $2",
       {end_user, bytes}});
  if (bytes < 0)
    writes.push_back(
        {"DELETE FROM berth_end_users WHERE id = $1 AND pending_bytes <= 0", {end_user}});
}

void ledger::expect(const upload* before, const upload& after) {
  const usage more = usage_added(before, after);
  if (before != nullptr && more.bytes <= 0 && more.open_uploads <= 0) return;
  if (!tenants_[after.tenant].loaded) wanted_tenants_.insert(after.tenant);
  if (const std::string user = end_user_of(after); room_ && !user.empty())
    if (!end_users_[user].loaded) wanted_end_users_.insert(user);
  if (after.allowed.grant_id.empty()) return;
  const std::string key = tenant_key(after.tenant, after.allowed.grant_id);
  if (!grants_[key].loaded) wanted_grants_.insert(key);
}

std::vector<sql::statement> ledger::lock_statements() const {
  std::set<std::int64_t> numbers;
  if (room_) numbers.insert(sql::free_space_lock);
  for (const std::string& name : wanted_tenants_) numbers.insert(lock_number(name));
  std::vector<sql::statement> locks;
  locks.reserve(numbers.size());
  for (const std::int64_t number : numbers)
    locks.push_back({"SELECT pg_advisory_xact_lock($1)", {number}});
  return locks;
}

void ledger::load(sql::connection& link) {
  if (wanted_tenants_.empty() && wanted_grants_.empty() && wanted_end_users_.empty()) return;
  std::vector<sql::statement> queries = lock_statements();
  std::size_t next = queries.size();
  for (const std::string& name : wanted_tenants_)
    queries.push_back(
        {"SELECT max_bytes, max_open_uploads, bytes, open_uploads FROM berth_tenants WHERE name = "
         "$1",
         {name}});
  for (const std::string& key : wanted_grants_)
    queries.push_back(
        {"SELECT max_part_bytes, uploads, parts, part_bytes FROM berth_grants WHERE id = $1",
         {key}});
  for (const std::string& user : wanted_end_users_)
    queries.push_back({"SELECT pending_bytes FROM berth_end_users WHERE id = $1", {user}});
  if (room_)
    queries.push_back(
        {"SELECT CAST(COALESCE(SUM(pending_bytes), 0) AS BIGINT) FROM berth_tenants WHERE "
         "receiving"});
  const std::vector<sql::rows> answers = link.run_all(queries);

  for (const std::string& name : std::exchange(wanted_tenants_, {})) {
    tenant_entry& tenant = tenants_[name];
    quota own;
    for (const sql::row& cells : answers.at(next++)) {
      own = {sql::to_optional_count(cells.at(0)), sql::to_optional_count(cells.at(1))};
      tenant.stored = {sql::to_integer(cells.at(2)), sql::to_integer(cells.at(3))};
    }
    tenant.limits = effective_quota(name, own, defaults_);
    tenant.loaded = true;
  }
  for (const std::string& key : std::exchange(wanted_grants_, {})) {
    grant_entry& grant = grants_[key];
    for (const sql::row& cells : answers.at(next++)) {
      grant.max_part_bytes = sql::to_integer(cells.at(0));
      grant.stored = {sql::to_integer(cells.at(1)), sql::to_integer(cells.at(2)),
                      sql::to_integer(cells.at(3))};
    }
    grant.loaded = true;
  }
  for (const std::string& name : std::exchange(wanted_end_users_, {})) {
    end_user_entry& user = end_users_[name];
    for (const sql::row& cells : answers.at(next++))
      user.stored_pending_bytes = sql::to_integer(cells.at(0));
    user.loaded = true;
  }
  if (room_) stored_pending_bytes_ = sql::to_integer(answers.back().at(0).at(0));
}

void ledger::charge(const upload* before, const upload& after, const change& cause) {
  const usage more = usage_added(before, after);
  tenant_entry& tenant = tenants_[after.tenant];
  const bool granted = !after.allowed.grant_id.empty();
  const grant_entry grant = granted ? charged_grant(before, after, cause) : grant_entry{};
  const std::string user_name = end_user_of(after);
  end_user_entry* user = user_name.empty() ? nullptr : &end_users_[user_name];
  // Published content that has come back already takes its space, so it may exceed the quota.
  if (before == nullptr || !before->content_missing) check_tenant(tenant, more);
  check_room(more, before == nullptr, user);

  if (granted) grants_[tenant_key(after.tenant, after.allowed.grant_id)] = grant;
  tenant.added.bytes += more.bytes;
  tenant.added.open_uploads += more.open_uploads;
  tenant.added.pending_bytes += more.pending_bytes;
  added_pending_bytes_ += more.pending_bytes;
  if (user != nullptr) user->added_pending_bytes += usage_of(after).pending_bytes;
  if (before != nullptr)
    end_users_[before->owner == after.owner ? user_name : end_user_of(*before)]
        .added_pending_bytes -= usage_of(*before).pending_bytes;
  if (before != nullptr && before->state == after.state) return;
  if (before != nullptr) --state_counts_[{after.tenant, before->state}];
  ++state_counts_[{after.tenant, after.state}];
}

void ledger::forget(const upload& row) {
  --state_counts_[{row.tenant, row.state}];
}

void ledger::check_tenant(const tenant_entry& tenant, const usage& more) const {
  const std::int64_t bytes = tenant.stored.bytes + tenant.added.bytes;
  if (passes_limit(bytes, more.bytes, tenant.limits.bytes))
    fail(errc::quota_exceeded,
         "The quota of " + std::to_string(tenant.limits.bytes.value_or(unlimited)) +
             " bytes has no room for " + std::to_string(more.bytes) + " more.");
  const std::int64_t open = tenant.stored.open_uploads + tenant.added.open_uploads;
  if (passes_limit(open, more.open_uploads, tenant.limits.open_uploads))
    fail(errc::quota_exceeded, "The quota of " +
                                   std::to_string(tenant.limits.open_uploads.value_or(unlimited)) +
                                   " unfinished uploads is used up.");
}

void ledger::check_room(const usage& more, bool is_new, const end_user_entry* end_user) const {
  if (!room_) return;
  const std::int64_t pending = stored_pending_bytes_ + added_pending_bytes_;
  if ((is_new && *room_ == 0) ||
      (more.bytes > 0 && passes_limit(pending, more.pending_bytes, room_)))
    fail(errc::no_space, "The server has no space for this upload.");
  if (end_user == nullptr || more.bytes <= 0 || more.pending_bytes <= 0) return;
  // Announcing a length costs a client nothing, so one end user may reserve only half of the space
  // that the others have left.
  const std::int64_t own = end_user->stored_pending_bytes + end_user->added_pending_bytes;
  const std::uint64_t left =
      *room_ - std::clamp<std::uint64_t>(std::max<std::int64_t>(pending - own, 0), 0, *room_);
  if (passes_limit(own, more.pending_bytes, left / 2))
    fail(errc::no_space,
         "The server has no space for this upload. One user's unfinished uploads may reserve half "
         "of the free space.");
}

/// Returns the grant's counters after the change, or throws `quota_exceeded`. A new upload uses one
/// of the grant's `max_count` for good, but a part never does. Parts have separate limits on their
/// number and their bytes, which a purged part stops counting towards.
ledger::grant_entry ledger::charged_grant(const upload* before, const upload& after,
                                          const change& cause) {
  grant_entry grant = grants_[tenant_key(after.tenant, after.allowed.grant_id)];
  if (cause.grant_count && before == nullptr && !grant.max_part_bytes) {
    grant.max_part_bytes =
        capped_product(*cause.grant_count, after.allowed.max_size.value_or(unlimited));
    grant.expires_at = cause.grant_expires_at;
    grant.is_new = true;
  }
  if (after.kind != upload_kind::part) {
    if (before != nullptr) return grant;
    if (passes_limit(grant.stored.uploads + grant.added.uploads, 1, cause.grant_count))
      fail(errc::quota_exceeded, "The grant has been used for all the uploads that it allows.");
    ++grant.added.uploads;
    return grant;
  }
  const std::int64_t parts = (after.purged ? 0 : 1) - (before == nullptr || before->purged ? 0 : 1);
  const std::int64_t bytes = usage_added(before, after).bytes;
  const std::int64_t max_parts =
      capped_product(cause.grant_count.value_or(unlimited), parts_per_granted_upload);
  if (passes_limit(grant.stored.parts + grant.added.parts, parts, max_parts) ||
      passes_limit(grant.stored.part_bytes + grant.added.part_bytes, bytes, grant.max_part_bytes))
    fail(errc::quota_exceeded, "The parts are more than the grant allows.");
  grant.added.parts += parts;
  grant.added.part_bytes += bytes;
  return grant;
}

void ledger::append_writes(std::vector<sql::statement>& writes, timestamp now) const {
  append_grant_writes(writes, now);
  for (const auto& [name, tenant] : tenants_) {
    if (tenant.added == usage{}) continue;
    writes.push_back(
        {"INSERT INTO berth_tenants (name, bytes, open_uploads, pending_bytes) VALUES ($1, $2, $3, "
         "$4) "
         "ON CONFLICT (name) DO UPDATE SET bytes = berth_tenants.bytes + $2, "
         "open_uploads = berth_tenants.open_uploads + $3, pending_bytes = "
         "berth_tenants.pending_bytes + $4",
         {name, tenant.added.bytes, tenant.added.open_uploads, tenant.added.pending_bytes}});
  }
  for (const auto& [name, user] : end_users_)
    add_pending_bytes(writes, name, user.added_pending_bytes);
  for (const auto& [key, added] : state_counts_) {
    if (added == 0) continue;
    writes.push_back(
        {"INSERT INTO berth_state_counts VALUES ($1, $2, $3) ON CONFLICT (tenant, state) "
         "DO UPDATE SET uploads = berth_state_counts.uploads + $3",
         {key.first, std::string(name_of(key.second)), added}});
  }
}

void ledger::append_grant_writes(std::vector<sql::statement>& writes, timestamp now) const {
  std::int64_t new_grants = 0;
  for (const auto& [key, grant] : grants_) {
    if (grant.added == grant_usage{}) continue;
    if (grant.is_new) {
      ++new_grants;
      writes.push_back(
          {"INSERT INTO berth_grants (id, expires_at, max_part_bytes) VALUES ($1, $2, $3)",
           {key, sql::of(grant.expires_at), grant.max_part_bytes.value_or(0)}});
    }
    writes.push_back(
        {"UPDATE berth_grants SET uploads = uploads + $2, parts = parts + $3, "
         "part_bytes = part_bytes + $4 WHERE id = $1",
         {key, grant.added.uploads, grant.added.parts, grant.added.part_bytes}});
  }
  // For each new grant, up to two expired ones are deleted, so the table does not grow. They are
  // kept for a day, in case the clock of a node is behind.
  if (new_grants > 0)
    writes.push_back(
        {"DELETE FROM berth_grants WHERE id IN (SELECT id FROM berth_grants WHERE parts = 0 AND "
         "expires_at < $1 LIMIT $2 FOR UPDATE SKIP LOCKED)",
         {sql::of(now - std::chrono::days{1}), 2 * new_grants}});
}

}  // namespace berth
