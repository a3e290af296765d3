#include "io/access/signer.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/random.hpp"
#include "io/access/api_key.hpp"
#include "io/access/media_types.hpp"
#include "messages/authorization.hpp"

// A token is its prefix, its claims as JSON, a dot, and the HMAC of all that precedes the dot.

namespace berth {
namespace {

constexpr std::string_view grant_prefix = "berth_grant_";
constexpr std::string_view link_prefix = "berth_link_";
constexpr std::size_t most_granted_types = 64;
constexpr std::size_t most_granted_metadata_bytes = 4096;
constexpr std::uint64_t most_granted_uploads = 1'000'000;

void require_lifetime(duration lifetime, duration longest) {
  if (lifetime <= duration::zero() || lifetime > longest)
    fail(errc::invalid_request,
         "The expiry must be in the future, and at most " +
             std::to_string(std::chrono::floor<std::chrono::days>(longest).count()) +
             " days away.");
}

void require_sound_terms(const grant& terms) {
  if (terms.max_count == 0 || terms.max_count > most_granted_uploads)
    fail(errc::invalid_request, "A grant allows from 1 to 1,000,000 uploads.");
  if (terms.allowed.types.size() > most_granted_types)
    fail(errc::invalid_request, "A grant lists at most 64 types.");
  if (terms.metadata.encoded().size() > most_granted_metadata_bytes)
    fail(errc::invalid_request, "A grant's metadata takes at most 4,096 bytes when encoded.");
  for (const auto& type : terms.allowed.types) require_type_pattern(type);
}

nlohmann::json claims_of(const principal& minter, const std::string& tenant, timestamp expires_at) {
  return {{"tenant", tenant_for(minter, tenant)},
          {"key", key_id_of(minter)},
          {"expires", expires_at.time_since_epoch().count()}};
}

principal holder_of_grant(const nlohmann::json& claims, timestamp expires_at) {
  grant terms{.allowed = {.grant_id = claims.at("id"), .types = claims.at("types")},
              .max_count = claims.at("count"),
              .metadata = upload_metadata::parse(claims.at("metadata").get<std::string>()).value(),
              .path_prefix = claims.value("path_prefix", ""),
              .expires_at = expires_at};
  if (claims.contains("size")) terms.allowed.max_size = claims.at("size").get<std::uint64_t>();
  return {.tenant = claims.at("tenant"),
          .owner = claims.value("owner", ""),
          .scopes = std::to_underlying(scope::upload),
          .name = "grant:" + terms.allowed.grant_id,
          .granted = std::make_shared<const grant>(terms)};
}

principal holder_of_link(const nlohmann::json& claims) {
  return {.tenant = claims.at("tenant"),
          .scopes = std::to_underlying(scope::read),
          .name = "link",
          .only = upload_id::parse(claims.at("upload").get<std::string>()).value_or(upload_id{})};
}

}  // namespace

minted_grant signer::mint_grant(const principal& minter, const std::string& tenant,
                                const grant& terms, timestamp now, const std::string& owner) const {
  expect_may(minter, action::grant_uploads);
  require_lifetime(terms.expires_at - now, longest_grant);
  require_sound_terms(terms);
  const std::string id = to_hex(random_secret(12));
  auto claims = claims_of(minter, tenant, terms.expires_at);
  claims["id"] = id;
  claims["count"] = terms.max_count;
  claims["types"] = terms.allowed.types;
  claims["metadata"] = terms.metadata.encoded();
  if (const std::string user = minter.owner_for(tenant, owner); !user.empty())
    claims["owner"] = user;
  if (!terms.path_prefix.empty()) claims["path_prefix"] = terms.path_prefix;
  if (terms.allowed.max_size) claims["size"] = *terms.allowed.max_size;
  return {.id = id, .token = seal(grant_prefix, claims.dump())};
}

std::string signer::mint_link(const principal& minter, const upload& row, timestamp expires_at,
                              timestamp now) const {
  expect_may(minter, action::link_download);
  require_lifetime(expires_at - now, longest_link);
  auto claims = claims_of(minter, row.tenant, expires_at);
  claims["upload"] = row.id.text();
  return seal(link_prefix, claims.dump());
}

bool signer::is_signed(std::string_view credential) {
  return credential.starts_with(grant_prefix) || credential.starts_with(link_prefix);
}

signed_claims signer::open(std::string_view credential, timestamp now) const {
  const bool is_grant = credential.starts_with(grant_prefix);
  const std::string noun = is_grant ? "The grant" : "The link";
  const std::string_view prefix = is_grant ? grant_prefix : link_prefix;
  const std::string_view body = credential.substr(std::min(prefix.size(), credential.size()));
  const std::string text = from_base64url(body.substr(0, body.find('.'))).value_or("");
  if (!same_secret(credential, seal(prefix, text)))
    fail(errc::unauthenticated, noun + " is damaged, or was made by another server.");

  const auto claims = nlohmann::json::parse(text);
  const timestamp expires_at{duration{claims.at("expires").get<std::int64_t>()}};
  if (now >= expires_at + (is_grant ? grant_resume_time : duration::zero()))
    fail(errc::unauthenticated, noun + " has expired.");
  return {.who = is_grant ? holder_of_grant(claims, expires_at) : holder_of_link(claims),
          .key_id = claims.at("key")};
}

std::string signer::seal(std::string_view prefix, const std::string& claims) const {
  const std::string body = std::string(prefix) + to_base64url(claims);
  return body + '.' + to_base64url(hmac_sha256(secret_, body));
}

}  // namespace berth
