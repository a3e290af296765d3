#include "persistence/metadata/accounts.hpp"

#include <algorithm>
#include <utility>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/random.hpp"
#include "messages/principal.hpp"
#include "persistence/metadata/transaction.hpp"
#include "persistence/metadata/values.hpp"

#define BERTH_TENANT_COLUMNS "name, max_bytes, max_open_uploads, bytes, open_uploads, pending_bytes"
#define BERTH_KEY_COLUMNS "id, tenant, scopes, label, created_at, revoked_at"

namespace berth {
namespace {

constexpr std::string_view select_key =
    "SELECT " BERTH_KEY_COLUMNS " FROM berth_api_keys WHERE hash = $1";

sql::value stored_limit(std::optional<std::uint64_t> limit) {
  return limit ? sql::of(std::min(*limit, unlimited)) : sql::value{};
}

tenant_account read_tenant(const sql::row& cells, const default_quotas& defaults) {
  const std::string& name = sql::to_text(cells.at(0));
  const quota own{sql::to_optional_count(cells.at(1)), sql::to_optional_count(cells.at(2))};
  return {.name = name,
          .own = own,
          .limits = effective_quota(name, own, defaults),
          .used = {sql::to_integer(cells.at(3)), sql::to_integer(cells.at(4)),
                   sql::to_integer(cells.at(5))}};
}

api_key read_key(const sql::row& cells) {
  return {.id = sql::to_text(cells.at(0)),
          .tenant = sql::to_text(cells.at(1)),
          .scopes = static_cast<std::uint8_t>(sql::to_count(cells.at(2))),
          .label = sql::to_text(cells.at(3)),
          .created_at = sql::to_time(cells.at(4)),
          .revoked_at =
              sql::is_null(cells.at(5)) ? std::nullopt : std::optional(sql::to_time(cells.at(5)))};
}

/// Returns the SHA-256 in hex. A key is too long to guess, so a fast hash without salt is enough.
std::string hash_of_key(std::string_view secret) {
  return to_hex(sha256(secret));
}

api_key insert_key(sql::connection& link, std::string_view secret, const api_key& key) {
  const std::string hash = hash_of_key(secret);
  link.run({"INSERT INTO berth_tenants (name) VALUES ($1) ON CONFLICT DO NOTHING", {key.tenant}});
  link.run(
      {"INSERT INTO berth_api_keys (id, hash, tenant, scopes, label, created_at) "
       "VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
       {hash.substr(0, 16), hash, key.tenant, sql::of(key.scopes), key.label,
        sql::of(link.now())}});
  const sql::rows stored = link.run({select_key, {hash}});
  if (stored.empty()) fail(errc::duplicate, "The key's id is taken.");
  return read_key(stored.front());
}

}  // namespace

std::string new_key_secret() {
  return std::string(key_prefix) + to_hex(random_secret(24));
}

tenant_account accounts::tenant(const std::string& name) const {
  sql::expect_tenant_name(name);
  const sql::rows found = sql::select(
      database_, {"SELECT " BERTH_TENANT_COLUMNS " FROM berth_tenants WHERE name = $1", {name}});
  if (found.empty()) return {.name = name, .limits = effective_quota(name, {}, defaults_)};
  return read_tenant(found.front(), defaults_);
}

std::vector<tenant_account> accounts::tenants(const std::string& after, std::size_t limit) const {
  std::vector<tenant_account> all;
  for (const sql::row& cells :
       sql::select(database_, {"SELECT " BERTH_TENANT_COLUMNS
                               " FROM berth_tenants WHERE name > $1 ORDER BY name LIMIT $2",
                               {printable(after), stored_limit(limit)}}))
    all.push_back(read_tenant(cells, defaults_));
  return all;
}

tenant_account accounts::set_quota(const std::string& name, const quota& own,
                                   quota_fields changed) const {
  sql::expect_tenant_name(name);
  const sql::rows stored = sql::execute(
      database_,
      {"INSERT INTO berth_tenants (name, max_bytes, max_open_uploads) VALUES ($1, $2, $3) ON "
       "CONFLICT "
       "(name) DO UPDATE SET max_bytes = CASE WHEN $4 = 1 THEN $2 ELSE berth_tenants.max_bytes "
       "END, "
       "max_open_uploads = CASE WHEN $5 = 1 THEN $3 ELSE berth_tenants.max_open_uploads END "
       "RETURNING " BERTH_TENANT_COLUMNS,
       {name, stored_limit(own.bytes), stored_limit(own.open_uploads), std::int64_t{changed.bytes},
        std::int64_t{changed.open_uploads}}});
  return read_tenant(stored.at(0), defaults_);
}

api_key accounts::add_key(std::string_view secret, const std::string& tenant, std::uint8_t scopes,
                          const std::string& label) const {
  sql::expect_tenant_name(tenant);
  if (!label.empty() && !is_name(label))
    fail(errc::invalid_request, "A key's label is at most 256 bytes of printable text.");
  if (std::optional<api_key> known = find_key(secret)) return std::move(*known);
  api_key stored;
  sql::transact(database_, [&](sql::transaction& link) {
    stored = insert_key(link, secret, {.tenant = tenant, .scopes = scopes, .label = label});
  });
  return stored;
}

bool accounts::add_first_admin_key(const std::string& tenant,
                                   const std::function<std::string()>& make) const {
  bool is_first = false;
  sql::transact(database_, [&](sql::transaction& link) {
    is_first =
        !link.run({"UPDATE berth_store SET has_admin_key = 1 WHERE has_admin_key = 0 RETURNING 1"})
             .empty();
    if (is_first)
      insert_key(
          link, make(),
          {.tenant = tenant, .scopes = std::to_underlying(scope::admin), .label = "admin.key"});
  });
  return is_first;
}

std::optional<api_key> accounts::find_key(std::string_view secret) const {
  const sql::rows found = sql::select(database_, {select_key, {hash_of_key(secret)}});
  return found.empty() ? std::nullopt : std::optional(read_key(found.front()));
}

std::optional<api_key> accounts::key(const std::string& id) const {
  const sql::rows found = sql::select(
      database_,
      {"SELECT " BERTH_KEY_COLUMNS " FROM berth_api_keys WHERE id = $1", {printable(id)}});
  return found.empty() ? std::nullopt : std::optional(read_key(found.front()));
}

std::vector<api_key> accounts::keys(const std::string& tenant, const std::string& after,
                                    std::size_t limit) const {
  if (!tenant.empty()) sql::expect_tenant_name(tenant);
  std::vector<api_key> all;
  for (const sql::row& cells : sql::select(
           database_,
           {"SELECT " BERTH_KEY_COLUMNS
            " FROM berth_api_keys WHERE id > $2 AND (tenant = $1 OR $1 = '') ORDER BY id LIMIT $3",
            {tenant, printable(after), stored_limit(limit)}}))
    all.push_back(read_key(cells));
  return all;
}

api_key accounts::revoke_key(const std::string& id) const {
  sql::rows revoked;
  sql::transact(database_, [&](sql::transaction& link) {
    revoked =
        link.run({"UPDATE berth_api_keys SET revoked_at = COALESCE(revoked_at, $2) WHERE id = $1 "
                  "RETURNING " BERTH_KEY_COLUMNS,
                  {printable(id), sql::of(link.now())}});
  });
  if (revoked.empty()) fail(errc::not_found, "There is no such key.");
  return read_key(revoked.front());
}

std::string accounts::signing_secret(const std::string& name) const {
  const sql::statement query{"SELECT secret FROM berth_secrets WHERE name = $1", {name}};
  sql::rows found = sql::select(database_, query);
  if (found.empty()) {
    sql::transact(database_, [&](sql::transaction& link) {
      link.run({"INSERT INTO berth_secrets VALUES ($1, $2) ON CONFLICT DO NOTHING",
                {name, to_hex(random_secret(32))}});
      found = link.run(query);
    });
  }
  std::optional<std::string> secret = from_hex(sql::to_text(found.at(0).at(0)));
  if (!secret || secret->size() != 32)
    fail(errc::internal, "A signing secret in the database is damaged.");
  return std::move(*secret);
}

quota effective_quota(std::string_view tenant, const quota& own, const default_quotas& defaults) {
  using limit = std::optional<std::uint64_t>;
  const auto choose = [](const limit& first, const limit& second) {
    const limit& chosen = first ? first : second;
    return chosen >= unlimited ? std::nullopt : chosen;
  };
  const quota& fallback = tenant == anonymous_tenant ? defaults.anonymous : defaults.tenant;
  return {.bytes = choose(own.bytes, fallback.bytes),
          .open_uploads = choose(own.open_uploads, fallback.open_uploads)};
}

}  // namespace berth
