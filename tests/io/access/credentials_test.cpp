#include "io/access/credentials.hpp"

#include "fixtures.hpp"
#include "io/access/api_key.hpp"
#include "io/access/scopes.hpp"
#include "tests/support/catch.hpp"

namespace berth::access_tests {
namespace {

struct keyed_server : empty_accounts {
  std::string outcome(const std::string& credential) {
    return outcome_of([&] { checker.look_up(credential); });
  }

  timestamp now = noon;
  credential_checker checker{store, {.now = [this] { return now; }}};
  issued_key key = issue_key(store, "acme", tenant_scopes, "backend");
};

}  // namespace

TEST_CASE_METHOD(keyed_server, "A key is remembered for one second after it is looked up") {
  CHECK_FALSE(checker.recognize(key.secret));
  CHECK(checker.look_up(key.secret).tenant == "acme");
  store.revoke_key(key.record.id);
  now += duration{999};
  CHECK(checker.recognize(key.secret));
  now += duration{1};
  CHECK(outcome(key.secret) == "unauthenticated: The API key has been revoked.");
}

TEST_CASE_METHOD(keyed_server, "Setting the clock back does not keep a key remembered") {
  checker.look_up(key.secret);
  now -= duration{1};
  CHECK_FALSE(checker.recognize(key.secret));
}

TEST_CASE_METHOD(keyed_server, "Revoking a key ends it, its grants and its links, on every node") {
  const principal who = checker.look_up(key.secret);
  const timestamp later = now + std::chrono::hours{1};
  const std::vector<std::string> credentials{
      key.secret, checker.mint().mint_grant(who, "acme", {.expires_at = later}, now).token,
      checker.mint().mint_link(who, upload{.tenant = "acme"}, later, now)};
  credential_checker other_node(store, {.now = [this] { return now; }});
  for (const auto& credential : credentials) {
    CHECK(outcome(credential) == "accepted");
    CHECK(other_node.look_up(credential).tenant == "acme");
  }
  store.revoke_key(key.record.id);
  checker.forget_keys();
  for (const auto& credential : credentials) CHECK(outcome(credential).ends_with("revoked."));
  now += key_cache_time;
  for (const auto& credential : credentials) CHECK_THROWS(other_node.look_up(credential));
}

TEST_CASE_METHOD(keyed_server, "What is not a credential is refused") {
  checker.look_up(
      checker.mint()
          .mint_grant(holder_of(key.record), "acme", {.expires_at = now + key_cache_time}, now)
          .token);
  for (const auto& credential :
       {std::string(), key.secret + "x", key.record.id, std::string("a.b.c"),
        std::string("berth_grant_"), std::string(100'000, 'x')})
    CHECK(outcome(credential).starts_with("unauthenticated"));
}

TEST_CASE_METHOD(empty_accounts, "Anonymous callers can neither list, share nor administer") {
  credential_checker checker(store, {.allow_anonymous = true});
  const principal who = checker.look_up("");
  CHECK(who.tenant == "anonymous");
  CHECK(names_of_scopes(who.scopes) == std::vector<std::string>{"upload", "read"});
  CHECK_THROWS(checker.look_up("a-session-token"));
}

TEST_CASE_METHOD(empty_accounts,
                 "An application's own token is left to its hook on an open server") {
  credential_checker open(store, {.allow_anonymous = true, .hooks_judge_credentials = true});
  CHECK(open.look_up("a-session-token").tenant == "anonymous");
  CHECK_THROWS(open.look_up(new_key_secret()));
  credential_checker closed(store, {.hooks_judge_credentials = true});
  CHECK_THROWS(closed.look_up("a-session-token"));
}

TEST_CASE("A full cache drops its older entries") {
  expiring_cache<int> cache(4);
  for (int number = 0; number < 5; ++number)
    cache.put(std::to_string(number), number, noon, noon + key_cache_time);
  CHECK_FALSE(cache.find("0", noon));
  CHECK(cache.find("3", noon) == 3);
  CHECK(cache.find("4", noon) == 4);
}

}  // namespace berth::access_tests
