#include <atomic>

#include "persistence/metadata/accounts.hpp"
#include "store_fixture.hpp"

namespace berth::testing {
namespace {

change reservation_of(const std::string& id, std::uint64_t bytes) {
  return edit_of(id, [=](upload& row) { rules::reserve(row, row.token, bytes); });
}

/// Under a grant for two uploads of 10 bytes.
change granted_creation(const std::string& id, std::optional<std::uint64_t> length,
                        upload_kind kind = upload_kind::plain, const std::string& grant = "g") {
  change made = creation_of(id, length, [=](upload& row) {
    row.allowed = {.grant_id = grant, .max_size = 10};
    row.kind = kind;
  });
  made.grant_count = 2;
  return made;
}

int admitted_of_200(const store_fixture& on,
                    const std::function<result<snapshot>(const std::string&)>& create) {
  std::atomic<int> admitted = 0;
  run_together(8, [&](int thread) {
    for (int i = 0; i < 25; ++i) admitted += create(std::to_string(i * 8 + thread)) ? 1 : 0;
  });
  CHECK(on.number("SELECT COUNT(*) FROM berth_upload_rows") == admitted);
  return admitted;
}

}  // namespace

TEST_CASE("C1: quota is checked before space, and a denial leaves nothing in the database") {
  const store_fixture on(each_backend(),
                         {.events = {event_kind::created}, .quotas = {.tenant = {.bytes = 5}}});
  CHECK(on.outcomes({granted_creation("a", 6), granted_creation("b", 5)}, 4) ==
        "quota-exceeded no-space");
  CHECK(on.number("SELECT (SELECT COUNT(*) FROM berth_upload_rows) + (SELECT COUNT(*) FROM "
                  "berth_tenants) + (SELECT "
                  "COUNT(*) FROM "
                  "berth_grants) + (SELECT COUNT(*) FROM berth_outbox) + (SELECT COUNT(*) FROM "
                  "berth_state_counts)") == 0);
}

TEST_CASE("C12: quota is taken at creation, and given back once, when the content is gone") {
  const store_fixture on(each_backend(), {.quotas = {.tenant = {.bytes = 100}}});
  CHECK(on.outcomes({creation_of("a", 60), creation_of("b", 60), advance_of("b", 1)}) ==
        "ok quota-exceeded not-found");
  CHECK(on.outcomes({termination_of("a"), creation_of("b", 60)}) == "ok quota-exceeded");
  CHECK(on.outcomes({purge_of("a"), purge_of("a"), creation_of("b", 100), creation_of("c", 1)}) ==
        "ok ok ok quota-exceeded");
  CHECK(on.used() == usage{.bytes = 100, .open_uploads = 1, .pending_bytes = 100});
}

TEST_CASE("a deferred length grows only within quota and space") {
  const store_fixture on(each_backend(), {.quotas = {.tenant = {.bytes = 100}}});
  REQUIRE(on.apply(creation_of("a", std::nullopt)));
  CHECK(on.outcomes({reservation_of("a", 101), reservation_of("a", 81), reservation_of("a", 80)},
                    80) == "quota-exceeded no-space ok");
  CHECK(on.used().bytes == 80);
}

TEST_CASE("room is shared by all tenants, and what is written no longer waits for it") {
  const store_fixture on(each_backend());
  const change others = creation_of("b", 60, [](upload& row) { row.tenant = "other"; });
  REQUIRE(on.apply(creation_of("a", 60), 100));
  CHECK(on.outcomes({others}, 100) == "no-space");
  CHECK(on.outcomes({advance_of("a", 20), others}, 100) == "ok ok");
  CHECK(on.outcomes({advance_of("a", 30), termination_of("b"), creation_of("c", 0)}, 0) ==
        "ok ok no-space");
}

TEST_CASE("a tenant over a lowered quota can finish and delete, and begin nothing") {
  const store_fixture on(each_backend());
  REQUIRE(on.outcomes({creation_of("a", 10), creation_of("b", 10)}) == "ok ok");
  accounts(*on.database).set_quota("acme", {.bytes = 1, .open_uploads = 1});
  CHECK(on.outcomes({advance_of("a", 10), termination_of("b"), purge_of("b"),
                     creation_of("c", 0)}) == "ok ok ok quota-exceeded");
}

TEST_CASE("a tenant's own limits go before the defaults, and anonymous uploads have their own") {
  const store_fixture on(each_backend(),
                         {.quotas = {.tenant = {.bytes = 10}, .anonymous = {.bytes = 1}}});
  const change anonymous = creation_of("b", 2, [](upload& row) { row.tenant = anonymous_tenant; });
  CHECK(on.outcomes({creation_of("a", 11), anonymous}) == "quota-exceeded quota-exceeded");
  accounts(*on.database).set_quota("acme", {.bytes = unlimited});
  CHECK(on.outcomes({creation_of("a", INT64_MAX), creation_of("overflow", 1)}) ==
        "ok quota-exceeded");
}

TEST_CASE("200 concurrent creations with room for 10 admit exactly 10") {
  const store_fixture on(each_real_backend());
  const auto plain = [&](const std::string& id) { return on.apply(creation_of(id, 10)); };
  SECTION("by bytes") {
    accounts(*on.database).set_quota("acme", {.bytes = 109});
    CHECK(admitted_of_200(on, plain) == 10);
  }
  SECTION("by open uploads") {
    accounts(*on.database).set_quota("acme", {.open_uploads = 10});
    CHECK(admitted_of_200(on, plain) == 10);
  }
  SECTION("by space, each for another tenant") {
    CHECK(admitted_of_200(on, [&](const std::string& id) {
            return on.apply(creation_of(id, 10, [&](upload& row) { row.tenant = id; }), 100);
          }) == 10);
  }
  SECTION("by a grant") {
    CHECK(admitted_of_200(on, [&](const std::string& id) {
            change wanted = granted_creation(id, 10);
            wanted.grant_count = 10;
            return on.apply(wanted);
          }) == 10);
  }
}

TEST_CASE("deleting an upload does not give its grant another") {
  const store_fixture on(each_backend());
  CHECK(on.outcomes({granted_creation("a", 1), granted_creation("b", 1),
                     granted_creation("c", 1)}) == "ok ok quota-exceeded");
  REQUIRE(on.outcomes({termination_of("a"), purge_of("a")}) == "ok ok");
  on.store->forget(std::vector{id_named("a")});
  CHECK(on.outcomes({granted_creation("c", 1),
                     granted_creation("d", 1, upload_kind::plain, "h")}) == "quota-exceeded ok");
}

TEST_CASE("a grant's parts together hold no more than its uploads could") {
  const store_fixture on(each_backend());
  const auto part = [](const std::string& id, std::optional<std::uint64_t> length) {
    return granted_creation(id, length, upload_kind::part);
  };
  CHECK(on.outcomes({part("a", 10), part("b", 5), part("c", 6), part("d", std::nullopt)}) ==
        "ok ok quota-exceeded ok");
  CHECK(on.outcomes({reservation_of("d", 6), reservation_of("d", 5)}) == "quota-exceeded ok");
  CHECK(on.outcomes({granted_creation("whole", 10, upload_kind::concatenation)}) == "ok");
  REQUIRE(on.outcomes({termination_of("a"), purge_of("a")}) == "ok ok");
  CHECK(on.outcomes({part("e", 10), part("f", 1)}) == "ok quota-exceeded");
}

TEST_CASE("what a grant has used is forgotten only long after its expiry") {
  const store_fixture on(each_backend());
  const timestamp now = on.apply(creation_of("clock", 1)).value()->created_at;
  for (const int hours_ago : {48, 1, -1}) {
    const std::string name = std::to_string(hours_ago);
    change wanted = granted_creation(name, 1, upload_kind::plain, name);
    wanted.grant_expires_at = now - std::chrono::hours{hours_ago};
    REQUIRE(on.apply(wanted));
  }
  CHECK(on.number("SELECT COUNT(*) FROM berth_grants") == 2);
}

TEST_CASE("an end user's unsent bytes hold at most half of the space that others have left") {
  const store_fixture on(each_backend());
  const auto owned = [](const char* owner) { return [=](upload& row) { row.owner = owner; }; };
  CHECK(on.outcomes({creation_of("a", 501, owned("ann")), creation_of("b", 400, owned("ann")),
                     creation_of("c", 101, owned("ann")), creation_of("d", 301, owned("bob")),
                     creation_of("e", 300, owned("bob")), creation_of("f", 300)},
                    1000) == "no-space ok no-space no-space ok ok");
  CHECK(on.outcomes({termination_of("f"), advance_of("b", 399)}, 1000) == "ok ok");
  CHECK(on.outcomes({creation_of("g", 350, owned("ann")), creation_of("h", 349, owned("ann"))},
                    1000) == "no-space ok");
  CHECK(on.outcomes({termination_of("b"), termination_of("e"), termination_of("h")}) == "ok ok ok");
  CHECK(on.number("SELECT COUNT(*) FROM berth_end_users") == 0);
}

}  // namespace berth::testing
