#include "base/encoding.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/seeded_random.hpp"

namespace berth {

TEST_CASE("Any bytes survive hex and base64") {
  testing::seeded_random random(1);
  for (std::size_t size = 0; size < 300; ++size) {
    const std::string raw = random.bytes(size);
    REQUIRE(from_hex(to_hex(raw)) == raw);
    REQUIRE(from_base64(to_base64(raw)) == raw);
  }
}

TEST_CASE("Hex is read in either case, and only in whole bytes") {
  CHECK(from_hex("4a4B") == "JK");
  CHECK_FALSE(from_hex("4a4"));
  CHECK_FALSE(from_hex("4g"));
}

TEST_CASE("Base64 is written padded, and read with or without padding") {
  CHECK(to_base64("fo") == "Zm8=");
  CHECK(from_base64("Zm8") == "fo");
  CHECK(from_base64("Zg") == "f");
}

TEST_CASE("Irregular base64 is refused") {
  const char* text = GENERATE("Z", "Zg=", "Zg===", "Zm 8", "Zm8=Zm8=", "Zm8\n", "-_-_", "====");
  CHECK_FALSE(from_base64(text));
}

TEST_CASE("Printable text keeps every script, and loses control characters and broken UTF-8") {
  CHECK(printable("résumé 履歴書 이력서") == "résumé 履歴書 이력서");
  CHECK(printable(std::string_view("a\0b\tc\n\x7f", 7)) == "a?b?c??");
  CHECK(printable("a\xff\xc3") == "a??");
  CHECK(printable("\xc2\x9b") == "?");
  CHECK(printable("\xc0\xaf").find_first_not_of('?') == std::string::npos);
  CHECK(printable("\xed\xa0\x80").find_first_not_of('?') == std::string::npos);
}

TEST_CASE("Printable text is cut between characters") {
  CHECK(printable("履歴書", 8) == "履歴");
  CHECK(printable("履歴書", 9) == "履歴書");
}

}  // namespace berth
