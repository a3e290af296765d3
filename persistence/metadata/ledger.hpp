#pragma once

#include <map>
#include <set>
#include <string>

#include "persistence/metadata/database.hpp"
#include "persistence/metadata/metadata_store.hpp"
#include "persistence/metadata/quota.hpp"

namespace berth {

/// Returns the end user who is charged for an upload's reserved but unsent bytes: all anonymous
/// clients together, one owner, or one grant that has no owner. Empty for a tenant's own upload.
std::string end_user_of(const upload& row);

/// Adds the statements that change an end user's total of reserved but unsent bytes.
void add_pending_bytes(std::vector<sql::statement>& writes, const std::string& end_user,
                       std::int64_t bytes);

/// Keeps the usage of tenants, grants and end users during one transaction. It checks each change
/// against the limits, and sums all changes into one write for each counter. A null `before` means
/// a new upload. A transaction locks a tenant only if it uses more. One that only frees quota needs
/// no lock, since at worst a concurrent check misses the freed amount.
class ledger {
 public:
  ledger(const default_quotas& defaults, std::optional<std::uint64_t> room)
      : defaults_(defaults), room_(room) {}

  /// Notes which counters `charge` will need for this change.
  void expect(const upload* before, const upload& after);
  /// Locks and reads the counters that `expect` noted, in at most one round trip.
  void load(sql::connection& link);
  /// Adds the change to the counters. Past a limit, throws `quota_exceeded` or `no_space` instead.
  void charge(const upload* before, const upload& after, const change& cause);
  /// Subtracts a deleted row from the number of uploads in its state.
  void forget(const upload& row);
  /// Adds the statements that store the counters, always in the same order to avoid deadlocks.
  void append_writes(std::vector<sql::statement>& writes, timestamp now) const;

 private:
  struct tenant_entry {
    bool loaded = false;
    quota limits;
    usage stored;
    usage added;
  };

  struct grant_usage {
    std::int64_t uploads = 0;
    std::int64_t parts = 0;
    std::int64_t part_bytes = 0;
    bool operator==(const grant_usage&) const = default;
  };

  struct grant_entry {
    bool loaded = false;
    /// The most bytes for all of the grant's parts. Empty until the grant is first used.
    std::optional<std::int64_t> max_part_bytes;
    bool is_new = false;
    std::optional<timestamp> expires_at;
    grant_usage stored;
    grant_usage added;
  };

  struct end_user_entry {
    bool loaded = false;
    std::int64_t stored_pending_bytes = 0;
    std::int64_t added_pending_bytes = 0;
  };

  std::vector<sql::statement> lock_statements() const;
  void check_tenant(const tenant_entry& tenant, const usage& more) const;
  void check_room(const usage& more, bool is_new, const end_user_entry* end_user) const;
  grant_entry charged_grant(const upload* before, const upload& after, const change& cause);
  void append_grant_writes(std::vector<sql::statement>& writes, timestamp now) const;

  const default_quotas& defaults_;
  std::optional<std::uint64_t> room_;
  std::set<std::string> wanted_tenants_;
  std::set<std::string> wanted_grants_;
  std::set<std::string> wanted_end_users_;
  std::map<std::string, tenant_entry> tenants_;
  std::map<std::string, end_user_entry> end_users_;
  std::map<std::string, grant_entry> grants_;
  std::map<std::pair<std::string, upload_state>, std::int64_t> state_counts_;
  std::int64_t stored_pending_bytes_ = 0;
  std::int64_t added_pending_bytes_ = 0;
};

}  // namespace berth
