#include "io/http/fields/range.hpp"

#include "tests/support/property.hpp"

namespace berth::testing {

TEST_CASE("A range selects exactly the positions that it names") {
  check_property([] {
    const std::size_t length = between(1, 20);
    const std::size_t first = between(0, 25);
    const std::size_t last = between(first, 30);
    const std::size_t form = between(0, 2);
    const std::string spec =
        (form == 2 ? "" : std::to_string(first)) + "-" + (form == 1 ? "" : std::to_string(last));
    const http::byte_range range = http::select_range("Bytes=" + any_blanks() + spec, length);
    for (std::size_t at = 0; at < 40; ++at) {
      const bool named = form == 2 ? at + last >= length : at >= first && (form == 1 || at <= last);
      RC_ASSERT((at >= range.first && at < range.first + range.size) == (named && at < length));
    }
    RC_ASSERT((range.kind == http::byte_range::extent::unsatisfiable) == (range.size == 0));
  });
}

TEST_CASE("No range field selects bytes outside the content") {
  check_property([] {
    const std::uint64_t length = *rc::gen::element<std::uint64_t>(0, 1, 50, INT64_MAX);
    const http::byte_range range = http::select_range("bytes=" + text_of("01999999--, "), length);
    RC_ASSERT(range.first <= length);
    RC_ASSERT(range.size <= length - range.first);
  });
}

TEST_CASE("Positions too large to hold lie past the end") {
  using extent = http::byte_range::extent;
  CHECK(http::select_range("bytes=2-99999999999999999999", 5).size == 3);
  CHECK(http::select_range("bytes=99999999999999999999-", 5).kind == extent::unsatisfiable);
  CHECK(http::select_range("bytes=9-,1-2", 5).size == 2);
}

}  // namespace berth::testing
