#include "messages/principal.hpp"

#include "base/encoding.hpp"

namespace berth {

bool principal::sees(const upload& row) const {
  const bool is_own = granted ? granted->allowed.grant_id == row.allowed.grant_id
                              : !is_tied_to_owner() || row.owner == owner;
  return may_resume(row) && (is_own || !was_published(row));
}

bool principal::may_resume(const upload& row) const {
  if (has(scope::admin)) return true;
  if (row.tenant != tenant) return false;
  if (only) return *only == row.id;
  if (!granted) return !is_tied_to_owner() || row.owner == owner || row.predates_owners;
  // An expired grant lives on only to resume, so it reaches nothing that was begun later.
  return granted->allowed.grant_id == row.allowed.grant_id ||
         (!owner.empty() && row.owner == owner && row.created_at < granted->expires_at);
}

std::string principal::owner_for(const std::string& in_tenant, const std::string& named) const {
  if (named.empty()) return in_tenant == tenant ? owner : "";
  if (!is_name(named)) fail(errc::invalid_request, "An owner is 1 to 256 bytes of printable text.");
  const bool is_end_user = is_tied_to_owner() || granted || name == anonymous_tenant;
  if (is_end_user && named != owner)
    fail(errc::forbidden,
         "Naming another owner needs an API key, or a token with the scope \"all-owners\".");
  return named;
}

}  // namespace berth
