#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/upload.hpp"
#include "persistence/metadata/database.hpp"
#include "persistence/metadata/quota.hpp"

namespace berth {

/// Which limits of a quota a change concerns.
struct quota_fields {
  bool bytes = true;
  bool open_uploads = true;
};

struct tenant_account {
  std::string name;
  /// The limits that were set for this tenant itself.
  quota own;
  /// The limits in force, with defaults applied. An empty member is no limit.
  quota limits;
  usage used;
};

struct api_key {
  /// Names the key in lists and logs. No secret.
  std::string id;
  std::string tenant;
  /// A set of `scope` bits.
  std::uint8_t scopes = 0;
  std::string label;
  timestamp created_at{};
  std::optional<timestamp> revoked_at;
};

inline constexpr std::string_view key_prefix = "berth_";

/// A fresh, unguessable API key. It is valid once it is given to `add_key`.
std::string new_key_secret();

/// Tenants, API keys and signing secrets. Calls block, may come from any thread, and throw
/// `failure`. Nothing is cached, so a change holds on every node at once.
class accounts {
 public:
  explicit accounts(sql::database& database, default_quotas defaults = {})
      : database_(database), defaults_(defaults) {}

  /// Returns a tenant's account. A name that was never used has the default limits and no usage.
  tenant_account tenant(const std::string& name) const;
  /// Lists the tenants that have or once had limits, keys or uploads, in order of name.
  std::vector<tenant_account> tenants(const std::string& after, std::size_t limit) const;
  /// Replaces the tenant's own limits. A name is 1 to 256 bytes of printable text.
  tenant_account set_quota(const std::string& name, const quota& own,
                           quota_fields changed = {}) const;

  /// Stores a key by its secret's hash. For a known secret it returns that key, even if revoked.
  api_key add_key(std::string_view secret, const std::string& tenant, std::uint8_t scopes,
                  const std::string& label) const;
  /// Stores the database's first administrator's key, whose secret `make` gives. Does nothing, and
  /// gives false, if the database has ever had one. Processes take turns.
  bool add_first_admin_key(const std::string& tenant,
                           const std::function<std::string()>& make) const;
  /// Returns the key that has this secret, even if it is revoked.
  std::optional<api_key> find_key(std::string_view secret) const;
  std::optional<api_key> key(const std::string& id) const;
  /// Lists keys in order of id, revoked ones included. An empty `tenant` means all tenants.
  std::vector<api_key> keys(const std::string& tenant, const std::string& after,
                            std::size_t limit) const;
  /// Revokes a key, and returns it. It may be repeated. Throws `not_found` for an unknown id.
  api_key revoke_key(const std::string& id) const;

  /// 32 random bytes, made at the first call for this name and the same on all nodes ever after.
  std::string signing_secret(const std::string& name) const;

 private:
  sql::database& database_;
  default_quotas defaults_;
};

}  // namespace berth
