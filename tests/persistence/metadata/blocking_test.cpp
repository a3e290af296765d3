#include "base/event_loop.hpp"
#include "persistence/metadata/open.hpp"
#include "tests/support/catch.hpp"

namespace berth::testing {
namespace {

TEST_CASE("C14: a query is reported if it runs on an event loop, and only then") {
  static std::string reported;
  report_blocking_call = [](const char* function) { reported = function; };
  const auto database = sql::open(":memory:");
  sql::is_empty(*database);
  CHECK(reported.empty());

  on_event_loop = true;
  sql::is_empty(*database);
  on_event_loop = false;
  CHECK(reported.contains("sqlite_connection"));
}

}  // namespace
}  // namespace berth::testing
