#include "io/http/fields/range.hpp"

#include "tests/fuzz/target.hpp"

void fuzz_one(std::string_view input) {
  using extent = berth::http::byte_range::extent;
  for (const std::uint64_t length : {0L, 1L, 100L, 1L << 40, INT64_MAX}) {
    const auto range = berth::http::select_range(input, length);
    must(range.first <= length && range.size <= length - range.first);
    must(range.kind != extent::whole || range.size == length);
    must(range.kind != extent::part || range.size > 0);
  }
  must(!berth::http::lists_entity_tag(input, "\"a\"", false) ||
       berth::http::lists_entity_tag(input, "\"a\"", true));
}
