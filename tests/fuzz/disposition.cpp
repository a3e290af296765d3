#include "io/http/fields/disposition.hpp"

#include <algorithm>

#include "tests/fuzz/target.hpp"

void fuzz_one(std::string_view input) {
  namespace http = berth::http;
  const std::string field = http::disposition_field(false, input);
  must(std::ranges::all_of(field, [](char c) { return c >= ' ' && c <= '~'; }));
  must(http::disposition_field(false, http::parse_file_name(field).value_or("")) == field);
  must(http::parse_file_name(input).value_or("").size() <= input.size());
  if (const auto type = http::parse_media_type(input)) must(http::parse_media_type(*type) == type);
}
