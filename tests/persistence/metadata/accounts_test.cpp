#include "persistence/metadata/accounts.hpp"

#include <array>

#include "persistence/metadata/values.hpp"
#include "store_fixture.hpp"

namespace berth::testing {

TEST_CASE("setting a quota keeps the usage, and what is not set follows the defaults") {
  const store_fixture on(each_backend());
  const accounts book(*on.database, {.tenant = {.bytes = 50, .open_uploads = 5}});
  CHECK(book.tenant("acme").limits == quota{.bytes = 50, .open_uploads = 5});
  REQUIRE(on.apply(creation_of("a", 10)));
  const tenant_account changed = book.set_quota("acme", {.bytes = UINT64_MAX});
  CHECK(changed.limits == quota{.open_uploads = 5});
  CHECK(changed.used.bytes == 10);
  book.set_quota("Zeta", {.open_uploads = 0});
  CHECK(book.set_quota("Zeta", {.bytes = 50}, {.open_uploads = false}).own.open_uploads == 0);
  CHECK(book.set_quota("Zeta", {.open_uploads = 0}, {.bytes = false}).own.bytes == 50);
  CHECK(book.tenants("", 1).at(0).limits == quota{.bytes = 50, .open_uploads = 0});
  CHECK(book.tenants("Zeta", 9).at(0).name == "acme");
  CHECK(failure_of([&] { book.set_quota(std::string("acme\0x", 6), {}); }) ==
        errc::invalid_request);
}

TEST_CASE("a key is stored as a hash, and stays revoked") {
  const store_fixture on(each_backend());
  const accounts book(*on.database);
  const std::string secret = new_key_secret();
  CHECK_FALSE(book.find_key(secret));
  const api_key made = book.add_key(secret, "acme", 3, "it's a label");
  book.add_key(new_key_secret(), "other", 1, "");
  CHECK(book.find_key(secret).value().scopes == 3);
  CHECK(book.key(made.id).value().label == "it's a label");
  CHECK(book.keys("", "", 9).size() == 2);
  CHECK(book.keys("acme", "", 9).size() == 1);
  CHECK(book.keys("acme", made.id, 9).empty());
  for (const sql::row& cells :
       sql::select(*on.database, {"SELECT id || hash || label FROM berth_api_keys"}))
    CHECK(sql::to_text(cells.at(0)).find(secret.substr(key_prefix.size(), 16)) ==
          std::string::npos);

  CHECK_FALSE(made.revoked_at);
  const api_key revoked = book.revoke_key(made.id);
  CHECK(revoked.revoked_at);
  CHECK(book.add_key(secret, "acme", 32, "").revoked_at == revoked.revoked_at);
  CHECK(failure_of([&] { book.revoke_key("none"); }) == errc::not_found);
}

TEST_CASE("nodes that ask for a signing secret at once get the same one") {
  const store_fixture on(each_real_backend());
  std::array<std::string, 4> secrets;
  run_together(
      4, [&](int node) { secrets.at(node) = accounts(*on.database).signing_secret("links"); });
  for (const std::string& each : secrets) CHECK(each == secrets.front());
  CHECK(secrets.front().size() == 32);
  CHECK(accounts(*on.database).signing_secret("grants") != secrets.front());
}

}  // namespace berth::testing
