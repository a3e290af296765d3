// Tenants, their usage and their keys.

#include "base/encoding.hpp"
#include "io/access/api_key.hpp"
#include "io/access/credentials.hpp"
#include "io/access/scopes.hpp"
#include "io/admin/documents.hpp"
#include "io/admin/input.hpp"
#include "io/admin/operations.hpp"

namespace berth::admin {
namespace {

/// A cursor is the last name of its page, in hex.
std::string name_after(const query_input& query) {
  const auto name = from_hex(query.text("cursor").value_or(""));
  if (!name || printable(*name) != *name) refuse_input("cursor", "is not one that a page gave");
  return *name;
}

/// `found` has one item more than the page if another page follows.
template <class Item>
http::response account_page(const std::string& name, const std::vector<Item>& found,
                            std::size_t size, std::string Item::* sorted_by,
                            nlohmann::json (*document)(const Item&)) {
  nlohmann::json items = nlohmann::json::array();
  for (std::size_t i = 0; i < std::min(size, found.size()); ++i)
    items.push_back(document(found[i]));
  const std::string next = found.size() > size ? to_hex(found[size - 1].*sorted_by) : "";
  return json_response(page_document(name, std::move(items), next));
}

/// Empty for the server's default.
std::optional<std::uint64_t> stated_limit(const body_input& body, std::string_view name) {
  const nlohmann::json* value = body.find(name);
  if (value == nullptr || *value == "default") return std::nullopt;
  return body.count(name).value_or(unlimited);
}

}  // namespace

std::string tenant_for(const principal& who, const std::optional<std::string>& named) {
  if (named && *named != who.tenant && !who.has(scope::admin))
    fail(errc::forbidden, "Only an administrator can act for another tenant.");
  return named.value_or(who.tenant);
}

http::response show_identity(const backend& stores, invocation& call) {
  return json_response(
      {{"tenant", call.who.tenant},
       {"owner", call.who.owner.empty() ? nlohmann::json() : nlohmann::json(call.who.owner)},
       {"name", call.who.name},
       {"scopes", names_of_scopes(call.who.scopes)},
       {"upload_path", stores.upload_path}});
}

http::response show_usage(const backend& stores, invocation& call) {
  const query_input query(call.request, {"tenant"});
  return json_response(
      tenant_document(stores.tenants.tenant(tenant_for(call.who, query.text("tenant")))));
}

http::response list_tenants(const backend& stores, invocation& call) {
  const query_input query(call.request, {"limit", "cursor"});
  const std::size_t size = query.page_size();
  return account_page("tenants", stores.tenants.tenants(name_after(query), size + 1), size,
                      &tenant_account::name, tenant_document);
}

http::response show_tenant(const backend& stores, invocation& call) {
  return json_response(tenant_document(stores.tenants.tenant(short_text("name", call.subject))));
}

http::response set_tenant(const backend& stores, invocation& call) {
  const body_input body(call.request, {"quota_bytes", "quota_uploads"});
  const quota own{stated_limit(body, "quota_bytes"), stated_limit(body, "quota_uploads")};
  const quota_fields changed{body.find("quota_bytes") != nullptr,
                             body.find("quota_uploads") != nullptr};
  return json_response(
      tenant_document(stores.tenants.set_quota(short_text("name", call.subject), own, changed)));
}

http::response list_keys(const backend& stores, invocation& call) {
  const query_input query(call.request, {"tenant", "limit", "cursor"});
  const std::size_t size = query.page_size();
  const auto found =
      stores.tenants.keys(query.text("tenant").value_or(""), name_after(query), size + 1);
  return account_page("keys", found, size, &api_key::id, key_document);
}

http::response create_key(const backend& stores, invocation& call) {
  const body_input body(call.request, {"tenant", "name", "scopes"});
  const auto scopes = body.texts("scopes");
  const issued_key issued =
      issue_key(stores.tenants, tenant_for(call.who, body.text("tenant")),
                scopes ? parse_scopes(*scopes) : tenant_scopes, body.text("name").value_or(""));
  call.subject = issued.record.id;
  nlohmann::json document = key_document(issued.record);
  document["key"] = issued.secret;
  return json_response(document, 201);
}

http::response revoke_key(const backend& stores, invocation& call) {
  const api_key revoked = stores.tenants.revoke_key(short_text("id", call.subject));
  stores.credentials.forget_keys();
  return json_response(key_document(revoked));
}

}  // namespace berth::admin
