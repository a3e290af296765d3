#include "io/access/signer.hpp"

#include "fixtures.hpp"
#include "io/access/media_types.hpp"
#include "io/access/scopes.hpp"
#include "tests/support/catch.hpp"

namespace berth::access_tests {
namespace {

principal backend(std::uint8_t scopes = tenant_scopes) {
  return {.tenant = "acme", .scopes = scopes, .name = "key:k1"};
}

grant for_an_hour() {
  return {.expires_at = noon + std::chrono::hours{1}};
}

upload upload_of(const std::string& tenant) {
  return {.id = upload_id::parse("u1").value_or(upload_id{}), .tenant = tenant};
}

}  // namespace

TEST_CASE("A grant carries its terms, and allows uploading alone") {
  grant terms = for_an_hour();
  terms.allowed = {.max_size = 10, .types = {"image/*"}};
  terms.max_count = 3;
  terms.metadata.set("user", std::string("\xff\0a", 3));
  const auto minted = signer("secret").mint_grant(backend(), "acme", terms, noon);

  const auto claims = signer("secret").open(minted.token, noon);
  terms.allowed.grant_id = minted.id;
  CHECK(claims.key_id == "k1");
  CHECK(claims.who.tenant == "acme");
  CHECK(names_of_scopes(claims.who.scopes) == std::vector<std::string>{"upload"});
  CHECK(claims.who.granted->allowed == terms.allowed);
  CHECK(claims.who.granted->max_count == 3);
  CHECK(claims.who.granted->metadata == terms.metadata);
  CHECK(claims.who.granted->expires_at == terms.expires_at);
}

TEST_CASE("An expired grant can resume for a week, and no longer") {
  const signer mint("secret");
  const auto token = mint.mint_grant(backend(), "acme", for_an_hour(), noon).token;
  const timestamp end = for_an_hour().expires_at + std::chrono::days{7};
  CHECK(outcome_of([&] { mint.open(token, end - duration{1}); }) == "accepted");
  CHECK(outcome_of([&] { mint.open(token, end); }) == "unauthenticated: The grant has expired.");
}

TEST_CASE("A link reads one upload until it expires") {
  const signer mint("secret");
  const auto token = mint.mint_link(backend(), upload_of("acme"), noon + duration{5}, noon);
  const auto who = mint.open(token, noon + duration{4}).who;
  CHECK(names_of_scopes(who.scopes) == std::vector<std::string>{"read"});
  CHECK(who.sees(upload_of("acme")));
  CHECK_FALSE(who.sees(upload{.tenant = "acme"}));
  CHECK(outcome_of([&] { mint.open(token, noon + duration{5}); }) ==
        "unauthenticated: The link has expired.");
}

TEST_CASE("A token with any character changed, or any end cut off, is refused") {
  const signer mint("secret");
  const auto token = mint.mint_grant(backend(), "acme", for_an_hour(), noon).token;
  const auto refused = [&](const signer& reader, const std::string& text) {
    return outcome_of([&] { reader.open(text, noon); }).starts_with("unauthenticated");
  };
  for (std::size_t at = 0; at < token.size(); ++at) {
    std::string changed = token;
    changed[at] = changed[at] == 'A' ? 'B' : 'A';
    REQUIRE(refused(mint, changed));
    REQUIRE(refused(mint, token.substr(0, at)));
  }
  CHECK(refused(mint, "berth_link_" + token.substr(std::string("berth_grant_").size())));
  CHECK(refused(signer("another secret"), token));
}

TEST_CASE("Nobody hands on what they may not do themselves") {
  const signer mint("secret");
  const auto granting = [&](const principal& who, const std::string& tenant) {
    return outcome_of([&] { mint.mint_grant(who, tenant, for_an_hour(), noon); });
  };
  const auto linking = [&](const principal& who, const std::string& tenant) {
    return outcome_of([&] { mint.mint_link(who, upload_of(tenant), noon + duration{1}, noon); });
  };
  CHECK(granting(backend(parse_scopes({"share", "read"})), "acme").starts_with("forbidden"));
  CHECK(granting(backend(parse_scopes({"upload"})), "acme").starts_with("forbidden"));
  CHECK(granting(backend(), "other").starts_with("forbidden"));
  CHECK(granting(backend(parse_scopes({"admin"})), "other") == "accepted");
  CHECK(linking(backend(parse_scopes({"share", "upload"})), "acme").starts_with("forbidden"));
  CHECK(linking(backend(), "other").starts_with("forbidden"));
}

TEST_CASE("Terms out of bounds are refused") {
  const timestamp soon = noon + duration{1};
  for (const grant& terms : std::vector<grant>{
           {.expires_at = noon},
           {.expires_at = soon + longest_grant},
           {.max_count = 0, .expires_at = soon},
           {.allowed = {.types = {"png"}}, .expires_at = soon},
           {.allowed = {.types = {"image/png; q=1"}}, .expires_at = soon},
           {.allowed = {.types = std::vector<std::string>(65, "a/b")}, .expires_at = soon}})
    CHECK(outcome_of([&] {
            signer("secret").mint_grant(backend(), "acme", terms, noon);
          }).starts_with("invalid-request"));
}

TEST_CASE("Scopes are read in any letter case, and a wrong one is named") {
  CHECK(names_of_scopes(parse_scopes({"Read", "UPLOAD"})) ==
        std::vector<std::string>{"upload", "read"});
  CHECK(outcome_of([] { parse_scopes({"write"}); }).contains("\"write\""));
  CHECK(outcome_of([] { parse_scopes({}); }).starts_with("invalid-request"));
}

TEST_CASE("A pattern covers its type or its family, and nothing that only begins alike") {
  const std::vector<std::string> patterns{"IMAGE/*", "application/pdf"};
  CHECK(allows_type(patterns, "image/png"));
  CHECK(allows_type(patterns, "application/PDF"));
  CHECK_FALSE(allows_type(patterns, "application/pdfx"));
  CHECK_FALSE(allows_type(patterns, "imagery/png"));
}

}  // namespace berth::access_tests
