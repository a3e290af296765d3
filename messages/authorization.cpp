#include "messages/authorization.hpp"

#include "base/encoding.hpp"
#include "messages/lifecycle.hpp"

namespace berth {
namespace {

/// Returns a message that names the scopes that `who` lacks for the action, or null if it has them.
const char* missing_scopes(const principal& who, action wanted) {
  const auto any_of = [&](auto... scopes) { return (who.has(scopes) || ...); };
  const auto all_of = [&](auto... scopes) { return (who.has(scopes) && ...); };
  const auto need = [](bool is_met, const char* refusal) { return is_met ? nullptr : refusal; };
  switch (wanted) {
    case action::identify:
      return nullptr;
    case action::write:
      return need(who.has(scope::upload), R"(The credential lacks the scope "upload".)");
    case action::choose_id:
      return need(who.has(scope::admin),
                  R"(Choosing an upload's id or tenant needs the scope "admin".)");
    case action::inspect:
      return need(any_of(scope::upload, scope::read, scope::list),
                  R"(The credential lacks the scope "upload", "read" or "list".)");
    case action::download:
      return need(who.has(scope::read), R"(The credential lacks the scope "read".)");
    case action::cancel:
      return need(any_of(scope::upload, scope::remove),
                  R"(The credential lacks the scope "upload" or "remove".)");
    case action::delete_finished:
      return need(who.has(scope::remove),
                  R"(Deleting a finished upload needs the scope "remove".)");
    case action::list:
      return need(who.has(scope::list), "This needs a key with the scope list.");
    case action::share:
      return need(who.has(scope::share), "This needs a key with the scope share.");
    case action::grant_uploads:
      return need(all_of(scope::share, scope::upload),
                  "A grant needs the scopes share and upload.");
    case action::link_download:
      return need(all_of(scope::share, scope::read), "A link needs the scopes share and read.");
    case action::administer:
      break;
  }
  return need(who.has(scope::admin), "This needs a key with the scope admin.");
}

}  // namespace

bool may(const principal& who, action wanted) {
  return missing_scopes(who, wanted) == nullptr;
}

void expect_may(const principal& who, action wanted) {
  if (const char* refusal = missing_scopes(who, wanted)) fail(errc::forbidden, refusal);
}

void expect_may(const principal& who, action wanted, const caller& from) {
  if (const char* refusal = missing_scopes(who, wanted))
    fail(from.credential.empty() ? errc::unauthenticated : errc::forbidden, refusal);
}

void expect_may_end(const principal& who, const upload& row) {
  if (was_published(row)) expect_may(who, action::delete_finished);
}

void expect_sees(const principal& who, const upload* row) {
  if (row == nullptr || !who.sees(*row)) fail_no_such_upload();
}

upload_id upload_named(std::string_view text) {
  auto id = upload_id::parse(text);
  if (!id) fail_no_such_upload();
  return std::move(*id);
}

std::string tenant_for(const principal& who, const std::string& named) {
  if (named.empty() || named == who.tenant) return who.tenant;
  if (!may(who, action::administer))
    fail(errc::forbidden, "Only an administrator can act for another tenant.");
  return named;
}

std::string listed_tenant(const principal& who, const std::string& named) {
  return may(who, action::administer) ? named : tenant_for(who, named);
}

std::string listed_owner(const principal& who, const std::string& named) {
  return who.is_tied_to_owner() ? who.owner_for(who.tenant, named) : named;
}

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
  // An expired grant can only resume, so it cannot reach the owner's uploads created after expiry.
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
