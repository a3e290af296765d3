#include <atomic>
#include <csignal>
#include <latch>

#include "persistence/metadata/values.hpp"
#include "store_fixture.hpp"

namespace berth::testing {
namespace {

/// The process of the test's own server that serves this connection.
pid_t session_process(sql::connection& link) {
  return static_cast<pid_t>(sql::to_integer(link.run({"SELECT pg_backend_pid()"}).at(0).at(0)));
}

}  // namespace

TEST_CASE("C10: commits are synchronous although PostgreSQL's default is not") {
  const store_fixture on(backend::postgres);
  const auto [configured, used] = GENERATE(table<std::string, std::string>(
      {{"off", "on"}, {"local", "on"}, {"remote_write", "on"}, {"remote_apply", "remote_apply"}}));
  const auto database = sql::open(on.location + "&options=-csynchronous_commit%3D" + configured);
  const sql::statement query{
      "SELECT reset_val, setting FROM pg_settings WHERE name = 'synchronous_commit'"};
  CHECK(sql::select(*database, query) == sql::rows{{configured, used}});
}

TEST_CASE("PostgreSQL is unavailable while it is down, and serves the first call after a restart") {
  const store_fixture on(backend::postgres);
  const auto idle_meanwhile = sql::open(on.location);
  REQUIRE(on.apply(creation_of("a", 9)));
  postgres_server::shared().crash();
  CHECK(failure_of([&] { on.outcomes({advance_of("a", 1)}); }) == errc::unavailable);
  CHECK(failure_of([&] { on.store->find(id_named("a")); }) == errc::unavailable);
  postgres_server::shared().start();
  CHECK(on.outcomes({advance_of("a", 2)}) == "ok");
  CHECK(sql::execute(*idle_meanwhile, {"DELETE FROM berth_upload_rows RETURNING id"}).size() == 1);
}

TEST_CASE("a transaction whose session dies is run again from its start") {
  const store_fixture on(backend::postgres);
  REQUIRE(on.apply(creation_of("a", 9)));
  const sql::statement raise{"UPDATE berth_upload_rows SET token = token + 1"};
  int runs = 0;
  on.database->write([&](sql::connection& link) {
    link.run(raise);
    if (++runs == 1)
      sql::select(*on.database,
                  {"SELECT pg_terminate_backend($1, 9000)", {std::int64_t{session_process(link)}}});
    link.run_all(std::vector{raise, raise});
  });
  CHECK(runs == 2);
  CHECK(on.number("SELECT token FROM berth_upload_rows") == 4);
}

TEST_CASE("a COMMIT that gets no answer has an unknown outcome, and may land later") {
  const store_fixture on(backend::postgres);
  REQUIRE(on.apply(creation_of("a", 9)));
  const auto impatient = sql::open(on.location, {.timeout = duration{1600}});
  pid_t frozen = 0;
  const auto freeze_before_commit = [&](sql::connection& link) {
    link.run({"UPDATE berth_upload_rows SET token = 2"});
    link.run({"SELECT set_config('idle_in_transaction_session_timeout', '0', false)"});
    frozen = session_process(link);
    kill(frozen, SIGSTOP);
  };
  CHECK(failure_of([&] { impatient->write(freeze_before_commit); }) == errc::outcome_unknown);
  REQUIRE(frozen > 0);
  CHECK(on.number("SELECT token FROM berth_upload_rows") == 1);
  kill(frozen, SIGCONT);
  CHECK(number_of(on.apply(edit_of("a", [](upload&) {})).value()->token) == 2);
}

TEST_CASE("a server that freezes amid several statements is given up, and nothing counts") {
  const store_fixture on(backend::postgres);
  REQUIRE(on.apply(creation_of("a", 9)));
  const auto impatient = sql::open(on.location, {.timeout = duration{1600}});
  const sql::statement raise{"UPDATE berth_upload_rows SET token = token + 1"};
  pid_t frozen = 0;
  const auto freeze_midway = [&](sql::connection& link) {
    link.run(raise);
    frozen = session_process(link);
    kill(frozen, SIGSTOP);
    link.run_all(std::vector{raise, raise});
  };
  CHECK(failure_of([&] { impatient->write(freeze_midway); }) == errc::unavailable);
  REQUIRE(frozen > 0);
  kill(frozen, SIGCONT);
  CHECK(number_of(on.apply(edit_of("a", [](upload&) {})).value()->token) == 1);
}

TEST_CASE("a prepared statement has the same name in every session") {
  const store_fixture on(backend::postgres);
  const sql::statement own_name{
      "SELECT name FROM pg_prepared_statements WHERE statement LIKE '%own name%'"};
  const auto other = sql::open(on.location);
  sql::select(*other, {"SELECT 'another statement first'"});
  CHECK(sql::select(*other, own_name).at(0) ==
        sql::select(*sql::open(on.location), own_name).at(0));
}

TEST_CASE("a paused node loses its locks, and its COMMIT is no success") {
  const store_fixture on(backend::postgres);
  REQUIRE(on.apply(creation_of("a", 9)));
  const auto paused = sql::open(on.location, {.timeout = duration{1600}});
  const auto pause_before_commit = [&](sql::connection& link) {
    link.run({"UPDATE berth_upload_rows SET token = 2"});
    on.apply(advance_of("a", 1)).value();
  };
  CHECK(failure_of([&] { paused->write(pause_before_commit); }) == errc::outcome_unknown);
  CHECK(on.store->find(id_named("a"))->offset == 1);
  CHECK(on.number("SELECT token FROM berth_upload_rows") == 1);
}

TEST_CASE("the loser of a deadlock is run again") {
  const store_fixture on(backend::postgres);
  REQUIRE(on.outcomes({creation_of("0", 9), creation_of("1", 9)}) == "ok ok");
  std::latch both_hold_one(2);
  std::atomic<int> runs = 0;
  run_together(2, [&](int thread) {
    on.database->write([&](sql::connection& link) {
      constexpr std::string_view raise =
          "UPDATE berth_upload_rows SET token = token + 1 WHERE id = $1";
      link.run({raise, {std::to_string(thread)}});
      if (++runs <= 2) both_hold_one.arrive_and_wait();
      link.run_all(
          std::vector<sql::statement>{{raise, {std::to_string(1 - thread)}}, {raise, {"none"}}});
    });
  });
  CHECK(runs >= 3);
  CHECK(on.number("SELECT COUNT(*) FROM berth_upload_rows WHERE token = 3") == 2);
}

TEST_CASE("no error shows a password") {
  const metadata_scratch no_server;
  const std::string host = "/db?host=" + no_server.path().string();
  for (const std::string& url :
       {"postgres://me:hunter2@" + host, "postgres://me:hunter2%zz@" + host,
        "postgres://me:x@hunter2@" + host, "postgres://me:hunter2/x@" + host,
        "postgres://me:hunter2@[" + host, "postgres://" + host + "&password=hunter2%",
        "postgres://" + host + "&password=hunter2&nonsense"}) {
    const result<> opened = catch_failure([&] { sql::open(url); });
    REQUIRE_FALSE(opened);
    CAPTURE(url, describe(opened.error()));
    CHECK(!describe(opened.error()).contains("hunter2"));
  }
}

}  // namespace berth::testing
