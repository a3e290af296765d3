#include "config/values.hpp"

#include "tests/support/catch.hpp"

namespace berth::config {

TEST_CASE("sizes are read in binary and decimal units, in any case") {
  CHECK(parse_size("0") == 0);
  CHECK(parse_size("1048576") == 1048576);
  CHECK(parse_size("5GiB") == 5ULL << 30);
  CHECK(parse_size(" 5 gib\r") == 5ULL << 30);
  CHECK(parse_size("5G") == 5ULL << 30);
  CHECK(parse_size("500MB") == 500'000'000);
  CHECK(parse_size("1.5KiB") == 1536);
  CHECK(parse_size("1.1kB") == 1100);
}

TEST_CASE("what is not plainly a size is refused") {
  for (const auto* text : {"", "GiB", "-1", "1,5GiB", "1.5", "1..5G", "5.G", "5GiBs", "5 G B",
                           "1e9", "8192PiB", "99999999999999999999"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_size(text), invalid);
  }
}

TEST_CASE("a time needs its unit, and may have several") {
  CHECK(parse_duration("0").count() == 0);
  CHECK(parse_duration("250ms").count() == 250);
  CHECK(parse_duration("90S").count() == 90'000);
  CHECK(parse_duration("1.5 hours").count() == 5'400'000);
  CHECK(parse_duration("1h 30m").count() == 5'400'000);
  CHECK(parse_duration("30d").count() == 2'592'000'000);
  for (const auto* text : {"", "90", "1h30", "-5s", "5 weeks", "6M", "40000d"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_duration(text), invalid);
  }
}

TEST_CASE("an address has a host and a port") {
  CHECK(parse_address("localhost:80") == listen_address{"localhost", 80});
  CHECK(parse_address("[::1]:0") == listen_address{"::1", 0});
  CHECK(parse_address(":1080") == listen_address{"0.0.0.0", 1080});
  for (const auto* text : {"1080", "host", "host:", "host:65536", "::1:80", "http://host:80"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_address(text), invalid);
  }
}

TEST_CASE("lists split at commas, and commands at spaces outside quotes") {
  using words = std::vector<std::string>;
  CHECK(parse_list(" a, b c,,d,") == words{"a", "b c", "d"});
  CHECK(parse_words("scan --name 'a b' \"\" $HOME,x") ==
        words{"scan", "--name", "a b", "", "$HOME,x"});
  CHECK_THROWS_AS(parse_words("scan 'a"), invalid);
}

TEST_CASE("sizes are shown in the largest unit that fits") {
  CHECK(format_size(1023) == "1023 B");
  CHECK(format_size(1536) == "1.5 KiB");
  CHECK(format_size((1 << 20) - 1) == "1.0 MiB");
  CHECK(format_size(UINT64_MAX) == "16.0 EiB");
}

}  // namespace berth::config
