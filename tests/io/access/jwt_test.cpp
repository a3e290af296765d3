#include "io/access/jwt.hpp"

#include <cjose/cjose.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "fixtures.hpp"
#include "io/access/key_set.hpp"
#include "io/access/scopes.hpp"
#include "tests/support/catch.hpp"

namespace berth::access_tests {
namespace {

using nlohmann::json;

constexpr std::string_view shared_secret = "thirty-two bytes of shared secret";

json good_claims(const json& changes = json::object()) {
  json claims{{"iss", "idp"}, {"aud", "berth"}, {"exp", 1'900'000'000}, {"tenant", "acme"}};
  claims.merge_patch(changes);
  return claims;
}

std::string hmac_token(const json& claims, const json& header = {{"alg", "HS256"}},
                       std::string_view secret = shared_secret) {
  const std::string body = to_base64url(header.dump()) + '.' + to_base64url(claims.dump());
  return body + '.' + to_base64url(hmac_sha256(secret, body));
}

struct curve_key {
  explicit curve_key(const std::string& id) {
    cjose_jwk_set_kid(key.get(), id.c_str(), id.size(), nullptr);
  }

  json published() const {
    const std::unique_ptr<char, void (*)(void*)> text(cjose_jwk_to_json(key.get(), false, nullptr),
                                                      std::free);
    return json::parse(text.get());
  }

  std::string token() const {
    const std::shared_ptr<cjose_header_t> header(cjose_header_new(nullptr), cjose_header_release);
    cjose_header_set(header.get(), "alg", "ES256", nullptr);
    cjose_header_set(header.get(), "kid", cjose_jwk_get_kid(key.get(), nullptr), nullptr);
    const std::string claims = good_claims().dump();
    const std::shared_ptr<cjose_jws_t> jws(
        cjose_jws_sign(key.get(), header.get(),
                       reinterpret_cast<const std::uint8_t*>(claims.data()), claims.size(),
                       nullptr),
        cjose_jws_release);
    const char* text = "";
    cjose_jws_export(jws.get(), &text, nullptr);
    return text;
  }

  std::shared_ptr<cjose_jwk_t> key{cjose_jwk_create_EC_random(CJOSE_JWK_EC_P_256, nullptr),
                                   cjose_jwk_release};
};

struct provider {
  std::string outcome(const std::string& token) {
    return outcome_of([&] { verifier.verify(token, now); });
  }

  std::string serve() {
    ++fetches;
    if (down) fail(errc::unavailable, "No answer.");
    return json{{"keys", keys}}.dump();
  }

  curve_key first{"first"};
  curve_key second{"second"};
  json keys = json::array({first.published()});
  bool down = false;
  int fetches = 0;
  timestamp now = noon;
  jwt_verifier verifier{{.issuer = "idp",
                         .audience = "berth",
                         .secret = std::string(shared_secret),
                         .fetch_keys = [this] { return serve(); }}};
};

}  // namespace

TEST_CASE_METHOD(provider, "A JWT is refused for each claim that is missing or wrong") {
  const std::vector<std::pair<json, std::string>> cases{
      {{{"exp", nullptr}}, "has no expiry"},
      {{{"exp", 1'800'000'000}}, "has expired"},
      {{{"exp", -1e300}}, "has expired"},
      {{{"exp", "never"}}, "not a number"},
      {{{"nbf", 1'800'000'061}}, "not valid yet"},
      {{{"iss", "other"}}, "another issuer"},
      {{{"iss", nullptr}}, "another issuer"},
      {{{"aud", {"berths", "other"}}}, "another audience"},
      {{{"aud", nullptr}}, "another audience"},
      {{{"tenant", nullptr}}, "claim \"tenant\""},
      {{{"tenant", "two\nlines"}}, "claim \"tenant\""},
      {{{"tenant", "anonymous"}}, "anonymous tenant"},
      {{{"aud", {"other", "berth"}}, {"nbf", 1'800'000'060}, {"exp", 1e300}}, "accepted"}};
  for (const auto& [changes, expected] : cases) {
    const std::string found = outcome(hmac_token(good_claims(changes)));
    CAPTURE(changes.dump(), found);
    CHECK(found.contains(expected));
  }
}

TEST_CASE_METHOD(provider, "A JWT cannot choose how it is verified") {
  const std::string unsigned_token =
      to_base64url(R"({"alg":"none"})") + '.' + to_base64url(good_claims().dump()) + '.';
  const std::string curve_token = first.token();
  for (const auto& token :
       {unsigned_token, hmac_token(good_claims(), {{"alg", "none"}}),
        hmac_token(good_claims(), {{"alg", "ES256"}, {"kid", "first"}}),
        hmac_token(good_claims(), {{"alg", "HS256"}, {"kid", "first"}}, first.published().dump()),
        hmac_token(good_claims(), {{"alg", "HS256"}}, ""),
        hmac_token(good_claims(), {{"alg", "HS256"}, {"crit", {"b64"}}}),
        curve_token.substr(0, curve_token.rfind('.') + 1),
        curve_token.substr(0, curve_token.rfind('.') + 1) + to_base64url(std::string(64, '\0')),
        curve_key("first").token(), std::string("..")}) {
    CAPTURE(token);
    CHECK(outcome(token).starts_with("unauthenticated"));
  }
}

TEST_CASE_METHOD(provider, "Scopes come from a string or an array, and admin only as berth:admin") {
  const auto scopes_of = [&](const json& claim) {
    return verifier.verify(hmac_token(good_claims({{"scope", claim}})), now).who.scopes;
  };
  CHECK(scopes_of("openid upload berth:read admin") == parse_scopes({"upload", "read"}));
  CHECK(scopes_of({"list", 7, "berth:admin"}) == parse_scopes({"list", "admin"}));
  CHECK(scopes_of(nullptr) == 0);
}

TEST_CASE_METHOD(provider, "A new key is fetched when a token names it, at a bounded rate") {
  CHECK(outcome(first.token()) == "accepted");
  keys.push_back(second.published());
  for (int attempt = 0; attempt < 5; ++attempt) CHECK(outcome(second.token()) != "accepted");
  CHECK(fetches == 1);
  now += keys_fetch_pause;
  CHECK(outcome(first.token()) == "accepted");
  CHECK(fetches == 1);
  CHECK(outcome(second.token()) == "accepted");
  CHECK(fetches == 2);
}

TEST_CASE_METHOD(provider,
                 "A withdrawn key stops counting, and so does a verdict that rests on it") {
  CHECK(verifier.verify(first.token(), now).good_until == now + keys_fresh_for);
  keys = json::array({second.published()});
  now += keys_fresh_for;
  CHECK(outcome(first.token()).starts_with("unauthenticated"));
}

TEST_CASE_METHOD(provider, "Known keys bridge an outage of the provider for an hour") {
  CHECK(outcome(first.token()) == "accepted");
  down = true;
  now += keys_usable_for - duration{1};
  CHECK(outcome(first.token()) == "accepted");
  CHECK(outcome(second.token()).starts_with("unavailable"));
  now += duration{1};
  CHECK(outcome(first.token()).starts_with("unavailable"));
}

TEST_CASE_METHOD(provider, "Keys that are malformed or meant for encryption are passed over") {
  keys[0]["use"] = "enc";
  keys.push_back({{"kty", "RSA"}, {"n", 7}});
  keys.push_back({{"kty", "EC"}, {"crv", "P-256"}});
  keys.push_back("text");
  keys.push_back(second.published());
  CHECK(outcome(first.token()).starts_with("unauthenticated"));
  CHECK(outcome(second.token()) == "accepted");
}

TEST_CASE("JWTs need an issuer, an audience and a secret that cannot be guessed") {
  const std::string secret(shared_secret);
  CHECK_THROWS(jwt_verifier({.issuer = "idp", .secret = secret}));
  CHECK_THROWS(jwt_verifier({.audience = "berth", .secret = secret}));
  CHECK_THROWS(jwt_verifier({.issuer = "idp", .audience = "berth", .secret = "short"}));
}

}  // namespace berth::access_tests
