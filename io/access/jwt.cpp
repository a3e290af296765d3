#include "io/access/jwt.hpp"

#include <cjose/jws.h>
#include <utility>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <nlohmann/json.hpp>

#include "base/encoding.hpp"
#include "io/access/key_set.hpp"
#include "io/access/scopes.hpp"

namespace berth {
namespace {

constexpr std::size_t shortest_jwt_secret = 32;
/// How far the identity provider's clock may be ahead of this server's.
constexpr duration provider_clock_lead = std::chrono::seconds{60};

[[noreturn]] void refuse_jwt(const std::string& reason) {
  fail(errc::unauthenticated, "The JWT " + reason + ".");
}

nlohmann::json jwt_part(const std::string& encoded) {
  auto part = nlohmann::json::parse(from_base64url(encoded).value_or(""), nullptr, false);
  if (!part.is_object()) refuse_jwt("is malformed");
  return part;
}

std::string text_claim(const nlohmann::json& claims, const std::string& name) {
  const auto found = claims.find(name);
  return found != claims.end() && found->is_string() ? found->get<std::string>() : "";
}

/// Reads a claim that is either one string or an array of strings.
std::vector<std::string> list_claim(const nlohmann::json& claims, const std::string& name) {
  std::vector<std::string> values;
  const auto found = claims.find(name);
  if (found == claims.end() || found->is_object()) return values;
  for (const auto& value : *found)
    if (value.is_string()) values.push_back(value);
  return values;
}

std::optional<timestamp> time_claim(const nlohmann::json& claims, const std::string& name) {
  const auto found = claims.find(name);
  if (found == claims.end()) return std::nullopt;
  if (!found->is_number()) refuse_jwt("has a claim " + name + " that is not a number");
  const double seconds = std::clamp(found->get<double>(), 0.0, 1e14);
  return timestamp{duration{static_cast<std::int64_t>(seconds * 1000)}};
}

bool is_signed_by(const std::string& token, const signing_key& key) {
  const std::unique_ptr<cjose_jws_t, decltype(&cjose_jws_release)> jws(
      cjose_jws_import(token.data(), token.size(), nullptr), cjose_jws_release);
  return jws && cjose_jws_verify(jws.get(), key.key.get(), nullptr);
}

void require_signature(const std::string& token, const nlohmann::json& header, key_set& keys,
                       timestamp now) {
  const std::string algorithm = text_claim(header, "alg");
  if (algorithm != "HS256" && algorithm != "RS256" && algorithm != "ES256")
    refuse_jwt("must be signed with HS256, RS256 or ES256");
  if (header.contains("crit")) refuse_jwt("has critical header parameters, which are unsupported");
  const auto candidates = keys.candidates(algorithm, text_claim(header, "kid"), now);
  if (candidates.empty()) refuse_jwt("is signed with a key that this server does not know");
  if (std::none_of(candidates.begin(), candidates.end(),
                   [&](const signing_key& key) { return is_signed_by(token, key); }))
    refuse_jwt("has a wrong signature");
}

timestamp require_current(const nlohmann::json& claims, timestamp now) {
  const auto expires_at = time_claim(claims, "exp");
  if (!expires_at) refuse_jwt("has no expiry");
  if (now >= *expires_at) refuse_jwt("has expired");
  if (now + provider_clock_lead < time_claim(claims, "nbf").value_or(now))
    refuse_jwt("is not valid yet");
  return *expires_at;
}

void require_addressed_to_us(const nlohmann::json& claims, const jwt_options& options) {
  if (text_claim(claims, "iss") != options.issuer) refuse_jwt("is from another issuer");
  const auto audiences = list_claim(claims, "aud");
  if (std::find(audiences.begin(), audiences.end(), options.audience) == audiences.end())
    refuse_jwt("is for another audience");
}

/// Reads a claim that names a user or a tenant. Some providers give a number, which is accepted.
std::string name_claim(const nlohmann::json& claims, const std::string& name) {
  const auto found = claims.find(name);
  const bool is_number = found != claims.end() && found->is_number_integer();
  std::string text = is_number ? found->dump() : text_claim(claims, name);
  if (!is_name(text))
    refuse_jwt("needs a claim \"" + name + "\" with 1 to 256 bytes of printable text");
  return text;
}

/// Returns the token's owner, or empty. It refuses a user's token whose owner claim is missing or
/// malformed, since a token without an owner reaches the whole tenant.
std::string owner_in(const nlohmann::json& claims, const std::string& name, bool sees_all) {
  const bool is_users = claims.contains(name) || (claims.contains("sub") && !sees_all);
  return !name.empty() && is_users ? name_claim(claims, name) : "";
}

std::string tenant_in(const nlohmann::json& claims, const std::string& name) {
  std::string tenant = name_claim(claims, name);
  if (tenant == anonymous_tenant) refuse_jwt("cannot name the anonymous tenant");
  return tenant;
}

// Reads the scopes. Only `berth:admin` grants `admin`, since many providers have their own `admin`.
std::uint8_t scopes_in(const nlohmann::json& claims, const std::string& name) {
  constexpr std::string_view own_prefix = "berth:";
  std::uint8_t scopes = 0;
  for (const auto& value : list_claim(claims, name)) {
    std::vector<std::string> words;
    boost::split(words, value, boost::is_space());
    for (const std::string_view word : words) {
      const bool ours = word.starts_with(own_prefix);
      const auto named = scope_named(word.substr(ours ? own_prefix.size() : 0));
      if (named && (ours || *named != scope::admin)) scopes |= static_cast<std::uint8_t>(*named);
    }
  }
  return scopes;
}

}  // namespace

jwt_verifier::jwt_verifier(jwt_options options)
    : options_(std::move(options)),
      keys_(std::make_unique<key_set>(options_.secret, options_.fetch_keys)) {
  if (options_.issuer.empty() || options_.audience.empty())
    fail(errc::invalid_request, "Accepting JWTs needs both an issuer and an audience.");
  if (!options_.secret.empty() && options_.secret.size() < shortest_jwt_secret)
    fail(errc::invalid_request, "The secret for JWTs must have at least 32 bytes.");
}

jwt_verifier::~jwt_verifier() = default;

verified_jwt jwt_verifier::verify(const std::string& token, timestamp now) {
  std::vector<std::string> parts;
  boost::split(parts, token, [](char letter) { return letter == '.'; });
  if (parts.size() != 3)
    fail(errc::unauthenticated, "The credential is not an API key, a grant, a link or a JWT.");
  require_signature(token, jwt_part(parts[0]), *keys_, now);
  const auto claims = jwt_part(parts[1]);
  const timestamp expires_at = require_current(claims, now);
  require_addressed_to_us(claims, options_);
  principal who{.tenant = tenant_in(claims, options_.tenant_claim),
                .scopes = scopes_in(claims, options_.scope_claim),
                .name = "jwt:" + printable(text_claim(claims, "sub"), 128)};
  who.owner = owner_in(claims, options_.owner_claim, who.has(scope::all_owners));
  // If one claim names both the tenant and the owner, each user is a tenant and owns all its
  // uploads.
  if (options_.owner_claim == options_.tenant_claim)
    who.scopes |= std::to_underlying(scope::all_owners);
  return {.who = std::move(who), .good_until = std::min(expires_at, now + keys_fresh_for)};
}

}  // namespace berth
