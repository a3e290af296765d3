#include "base/time.hpp"

#include "tests/support/catch.hpp"

namespace berth {

TEST_CASE("a time is written in UTC, and read back") {
  const timestamp at{duration{1'709'251'199'005}};
  CHECK(to_rfc3339(at) == "2024-02-29T23:59:59.005Z");
  CHECK((from_rfc3339(to_rfc3339(at)) == at));
}

TEST_CASE("offsets, fractions, lower case and dates alone are read") {
  const auto read = [](std::string_view text) {
    return to_rfc3339(from_rfc3339(text).value_or(timestamp{}));
  };
  CHECK(read("2026-03-01T02:00:00+05:30") == "2026-02-28T20:30:00.000Z");
  CHECK(read("2026-03-01t02:00:00.5z") == "2026-03-01T02:00:00.500Z");
  CHECK(read("2026-03-01T02:00:00.123456789-01:00") == "2026-03-01T03:00:00.123Z");
  CHECK(read("2026-03-01") == "2026-03-01T00:00:00.000Z");
}

TEST_CASE("what is no time, or has no zone, is refused") {
  for (const char* text : {"", "today", "2026-02-30", "2026-03-01T02:00:00", "2026-03-01T25:00:00Z",
                           "2026-03-01T02:00:00Z later", "1709251199"}) {
    INFO(text);
    CHECK_FALSE(from_rfc3339(text).has_value());
  }
}

}  // namespace berth
