#pragma once

#include <map>
#include <set>
#include <string>

#include "persistence/metadata/database.hpp"
#include "persistence/metadata/metadata_store.hpp"
#include "persistence/metadata/quota.hpp"

namespace berth {

/// Names the end user whose promised and unsent bytes an upload counts towards: all anonymous
/// clients together, one owner, or one grant that has no owner. Empty for a tenant's own upload.
std::string end_user_of(const upload& row);

/// Adds the writes that change what an end user has promised and not sent.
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
  /// Locks and reads what was noted, in one round trip or none.
  void load(sql::connection& link);
  /// Counts the change, or else throws `quota_exceeded` or `no_space` and counts nothing.
  void charge(const upload* before, const upload& after, const change& cause);
  /// Counts the removal of a purged row.
  void forget(const upload& row);
  /// Adds the writes. Every transaction uses the same order, so that two cannot deadlock.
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
    /// Empty until the grant has a row, or is about to.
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
