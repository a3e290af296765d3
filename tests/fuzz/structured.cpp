#include "io/http/fields/structured.hpp"

#include "base/text.hpp"
#include "tests/fuzz/target.hpp"

void fuzz_one(std::string_view input) {
  namespace http = berth::http;
  if (const auto members = http::parse_dictionary(input); members && !members->empty()) {
    const std::string twice = std::string(input) + "," + std::string(input);
    must(http::parse_dictionary(twice) == members);
  }
  if (const auto item = http::parse_item(input)) {
    const auto members = http::parse_dictionary("k=" + std::string(berth::trim(input)));
    must(members == http::structured_dictionary{{"k", *item}});
  }
  must(http::parse_natural(input).value_or(0) <= http::largest_structured_integer);
  must(!http::parse_boolean(input) || berth::trim(input).starts_with('?'));
}
