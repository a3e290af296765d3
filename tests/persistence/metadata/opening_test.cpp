#include <array>
#include <fstream>

#include "persistence/metadata/accounts.hpp"
#include "persistence/metadata/outbox.hpp"
#include "persistence/metadata/values.hpp"
#include "store_fixture.hpp"

namespace berth::testing {

TEST_CASE("processes that start together on an empty database agree on one schema and store id") {
  const metadata_scratch directory;
  const std::string location = each_real_backend() == backend::sqlite
                                   ? (directory.path() / "new.db").string()
                                   : postgres_server::shared().fresh_url();
  std::array<std::string, 5> ids;
  run_together(5, [&](int node) {
    const auto database = sql::open(location);
    sql::migrate(*database);
    ids.at(node) = make_sql_store(*database)->store_id();
  });
  for (const std::string& id : ids) CHECK(id == ids.front());
  CHECK(ids.front() != store_fixture(backend::sqlite).store->store_id());
}

TEST_CASE("a database is paired with one storage, once") {
  const store_fixture on(each_backend());
  int calls = 0;
  for (const bool succeeds : {false, true, true})
    sql::pair_once(*on.database, [&] { return ++calls, succeeds; });
  CHECK(calls == 2);
}

TEST_CASE("a schema that is newer than the program is refused") {
  const store_fixture on(each_backend());
  CHECK_NOTHROW(sql::expect_current_schema(*on.database));
  sql::execute(*on.database, {"UPDATE berth_store SET version = 9999"});
  CHECK(failure_of([&] { sql::migrate(*on.database); }) == errc::wrong_store);
  CHECK(failure_of([&] { sql::expect_current_schema(*on.database); }) == errc::wrong_store);
  CHECK(on.number("SELECT version FROM berth_store") == 9999);
}

TEST_CASE("a running store that meets a newer format changes nothing, and says why") {
  const store_fixture on(each_real_backend());
  REQUIRE(on.apply(creation_of("a", 10)));
  on.database->write([](sql::connection& link) {
    link.run({"UPDATE berth_store SET version = 3"});
    if (GENERATE(false, true)) link.run({"ALTER TABLE berth_upload_rows RENAME TO newer"});
  });
  const accounts people(*on.database);
  const std::vector<std::function<void()>> writes{
      [&] { (void)on.apply(advance_of("a", 1)); }, [&] { people.set_quota("acme", {}); },
      [&] { people.add_key(new_key_secret(), "acme", 1, ""); },
      [&] { outbox(*on.database).exchange({}); }, [&] { on.store->store_id(); }};
  for (const auto& write : writes) CHECK_THROWS_WITH(write(), Catch::Contains("newer version"));
  CHECK(on.used().pending_bytes == 10);
}

TEST_CASE("a reader sees only what is committed, waits for no writer, and cannot write") {
  const store_fixture on(each_real_backend());
  REQUIRE(on.apply(creation_of("a", 1)));
  const auto reader = sql::open(on.location, {.mode = sql::opening::read_only});
  on.database->write([&](sql::connection& link) {
    link.run({"DELETE FROM berth_upload_rows"});
    CHECK(make_sql_store(*reader)->find(id_named("a")) != nullptr);
  });
  CHECK(make_sql_store(*reader)->find(id_named("a")) == nullptr);
  CHECK(failure_of([&] { sql::execute(*reader, {"DELETE FROM berth_store"}); }) == errc::forbidden);
  CHECK(failure_of([&] { sql::select(*reader, {"DELETE FROM berth_store"}); }) ==
        errc::unavailable);
}

TEST_CASE("a writer gives up on a lock that is held too long") {
  const store_fixture on(each_real_backend());
  REQUIRE(on.apply(creation_of("a", 1)));
  const auto impatient = sql::open(on.location, {.timeout = duration{500}});
  on.database->write([&](sql::connection& link) {
    link.run({"UPDATE berth_upload_rows SET token = 2"});
    CHECK(failure_of([&] {
            sql::execute(*impatient, {"UPDATE berth_upload_rows SET token = 3"});
          }) == errc::unavailable);
  });
  CHECK(on.number("SELECT token FROM berth_upload_rows") == 2);
}

TEST_CASE("what is no database of berth's is refused, and left as it is") {
  const metadata_scratch directory;
  const std::filesystem::path path = directory.path() / "berth.db";
  CHECK(failure_of([&] { sql::open(path, {.mode = sql::opening::existing}); }) == errc::not_found);
  CHECK_FALSE(exists(path));
  CHECK(failure_of([&] { sql::open("mysql://localhost/berth"); }) == errc::invalid_request);
  CHECK(failure_of([&] { sql::expect_current_schema(*sql::open(":memory:")); }) ==
        errc::wrong_store);
  std::ofstream(path) << std::string(5000, 'x');
  CHECK(failure_of([&] { sql::open(path); }) == errc::unavailable);
  CHECK(file_size(path) == 5000);
}

}  // namespace berth::testing
