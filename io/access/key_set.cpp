#include "io/access/key_set.hpp"

#include <cjose/jwk.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "base/result.hpp"

namespace berth {
namespace {

constexpr std::size_t most_published_keys = 64;
constexpr std::size_t fewest_rsa_bits = 2048;
constexpr duration wait_for_fetch = std::chrono::seconds{2};

std::string jwk_member(const nlohmann::json& jwk, const char* name, const std::string& otherwise) {
  const auto found = jwk.find(name);
  return found != jwk.end() && found->is_string() ? found->get<std::string>() : otherwise;
}

// Imports a JWK if berth can use it. The key's type fixes its algorithm, so no token can choose it.
std::optional<signing_key> import_published(const nlohmann::json& jwk) {
  const std::string type = jwk_member(jwk, "kty", "");
  const bool is_rsa = type == "RSA";
  if (!is_rsa && (type != "EC" || jwk_member(jwk, "crv", "") != "P-256")) return std::nullopt;
  const std::string algorithm = is_rsa ? "RS256" : "ES256";
  if (jwk_member(jwk, "use", "sig") != "sig" || jwk_member(jwk, "alg", algorithm) != algorithm)
    return std::nullopt;

  nlohmann::json bare;
  for (const char* name : {"kty", "crv", "x", "y", "n", "e"})
    if (jwk.contains(name)) bare[name] = jwk_member(jwk, name, "");
  const std::string text = bare.dump();
  const std::shared_ptr<cjose_jwk_t> key(cjose_jwk_import(text.data(), text.size(), nullptr),
                                         cjose_jwk_release);
  if (!key || (is_rsa && cjose_jwk_get_keysize(key.get(), nullptr) < fewest_rsa_bits))
    return std::nullopt;
  return signing_key{.id = jwk_member(jwk, "kid", ""), .algorithm = algorithm, .key = key};
}

std::vector<signing_key> parse_jwks(const std::string& text) {
  const auto document = nlohmann::json::parse(text, nullptr, false);
  const auto listed = document.find("keys");
  if (listed == document.end() || !listed->is_array())
    fail(errc::unavailable, "The answer is not a JWKS: it has no \"keys\" array.");
  std::vector<signing_key> keys;
  for (const auto& jwk : *listed) {
    if (keys.size() == most_published_keys) break;
    if (auto key = import_published(jwk)) keys.push_back(std::move(*key));
  }
  return keys;
}

[[noreturn]] void provider_unreachable(const std::string& detail) {
  fail(errc::unavailable, "The identity provider's keys cannot be fetched.", detail);
}

}  // namespace

key_set::key_set(const std::string& secret, std::function<std::string()> fetch)
    : fetch_(std::move(fetch)) {
  if (secret.empty()) return;
  const auto* raw = reinterpret_cast<const std::uint8_t*>(secret.data());
  shared_.push_back(
      {.algorithm = "HS256",
       .key = {cjose_jwk_create_oct_spec(raw, secret.size(), nullptr), cjose_jwk_release}});
}

std::vector<signing_key> key_set::candidates(const std::string& algorithm, const std::string& id,
                                             timestamp now) {
  if (algorithm == "HS256") return shared_;
  if (!fetch_) return {};
  if (auto fresh = published(algorithm, id, now, keys_fresh_for); !fresh.empty()) return fresh;

  // Only one caller fetches the keys. The others wait for it only if they have no usable key.
  const bool has_key = !published(algorithm, id, now, keys_usable_for).empty();
  const std::unique_lock turn(fetching_, has_key ? duration::zero() : wait_for_fetch);
  if (turn) refresh(now);
  auto usable = published(algorithm, id, now, keys_usable_for);
  if (usable.empty() && !turn) provider_unreachable("A fetch is still under way.");
  if (usable.empty() && !last_error_.empty()) provider_unreachable(last_error_);
  return usable;
}

std::vector<signing_key> key_set::published(const std::string& algorithm, const std::string& id,
                                            timestamp now, duration oldest) {
  const std::scoped_lock lock(reading_);
  std::vector<signing_key> matching;
  if (now - fetched_at_ >= oldest) return matching;
  for (const auto& key : published_)
    if (key.algorithm == algorithm && (id.empty() || key.id == id)) matching.push_back(key);
  return matching;
}

void key_set::refresh(timestamp now) {
  if (attempted_at_ && std::chrono::abs(now - *attempted_at_) < keys_fetch_pause) return;
  attempted_at_ = now;
  auto fetched = catch_failure([&] { return parse_jwks(fetch_()); });
  last_error_ = fetched ? "" : describe(fetched.error());
  if (!fetched) {
    spdlog::warn("The identity provider's keys cannot be fetched: {}", last_error_);
    return;
  }
  const std::scoped_lock lock(reading_);
  published_ = std::move(fetched).value();
  fetched_at_ = now;
}

}  // namespace berth
