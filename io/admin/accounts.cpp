// The operations on tenants, their usage and their keys.

#include "base/encoding.hpp"
#include "io/access/api_key.hpp"
#include "io/access/credentials.hpp"
#include "io/access/scopes.hpp"
#include "io/admin/documents.hpp"

namespace berth::admin {
namespace {

/// Decodes the page's cursor, which is the last name of the page before, in hex.
std::string name_after(const page_request& page) {
  const auto name = from_hex(page.cursor);
  if (!name || printable(*name) != *name) refuse_parameter("cursor", "is not one that a page gave");
  return *name;
}

/// Makes the document of one page. `found` has one item more than `size` if another page follows.
template <class Item>
json account_page(const std::string& name, const std::vector<Item>& found, page_size size,
                  std::string Item::* sorted_by, json (*document)(const Item&)) {
  json items = json::array();
  for (std::size_t i = 0; i < found.size() && i < size.items; ++i)
    items.push_back(document(found[i]));
  const bool has_more = found.size() > size.items;
  return page_document(name, std::move(items),
                       has_more ? to_hex(found[size.items - 1].*sorted_by) : "");
}

}  // namespace

json show_identity::run(invocation& call) {
  return {{"tenant", call.who.tenant},
          {"owner", call.who.owner.empty() ? json() : json(call.who.owner)},
          {"name", call.who.name},
          {"scopes", names_of_scopes(call.who.scopes)},
          {"upload_path", call.stores.upload_path}};
}

json show_usage::run(invocation& call) const {
  return tenant_document(call.stores.tenants.tenant(tenant_for(call.who, tenant)));
}

json list_tenants::run(invocation& call) const {
  const auto found = call.stores.tenants.tenants(name_after(page), page.limit.items + 1);
  return account_page("tenants", found, page.limit, &tenant_account::name, tenant_document);
}

json show_tenant::run(invocation& call) const {
  check_parameter("name", short_text(subject));
  return tenant_document(call.stores.tenants.tenant(subject));
}

json set_tenant::run(invocation& call) const {
  check_parameter("name", short_text(subject));
  return tenant_document(
      call.stores.tenants.set_quota(subject, {quota_bytes.limit, quota_uploads.limit},
                                    {quota_bytes.is_given, quota_uploads.is_given}));
}

json list_keys::run(invocation& call) const {
  const auto found = call.stores.tenants.keys(tenant, name_after(page), page.limit.items + 1);
  return account_page("keys", found, page.limit, &api_key::id, key_document);
}

json create_key::run(invocation& call) const {
  const issued_key issued =
      issue_key(call.stores.tenants, tenant_for(call.who, tenant.value_or("")),
                scopes ? parse_scopes(*scopes) : tenant_scopes, name.value_or(""));
  call.subject = issued.record.id;
  json document = key_document(issued.record);
  document["key"] = issued.secret;
  return document;
}

json revoke_key::run(invocation& call) const {
  check_parameter("id", short_text(subject));
  const api_key revoked = call.stores.tenants.revoke_key(subject);
  call.stores.credentials.forget_keys();
  return key_document(revoked);
}

}  // namespace berth::admin
