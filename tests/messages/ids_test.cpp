#include "messages/ids.hpp"

#include "tests/support/catch.hpp"

namespace berth {

TEST_CASE("An id that is unsafe as a file name is refused") {
  const std::string text =
      GENERATE(as<std::string>{}, "", ".", "..", ".hidden", "a/b", "a\\b", "a b", "a%2f", "é",
               std::string("a\0b", 3), std::string(129, 'a'));
  CHECK_FALSE(upload_id::parse(text));
}

TEST_CASE("The ids of other servers are accepted") {
  CHECK(upload_id::parse("24e533e02ec3bc40c387f1a0e460e216+Ab.c_d-e~"));
  CHECK(upload_id::parse(std::string(128, 'a')));
}

TEST_CASE("New ids are valid, and sort by time") {
  const upload_id early = upload_id::make(timestamp{duration{255}}, "\xff\xff");
  const upload_id late = upload_id::make(timestamp{duration{256}}, "\x01\x01");
  CHECK(early < late);
  CHECK(upload_id::parse(early.text()) == early);
}

}  // namespace berth
