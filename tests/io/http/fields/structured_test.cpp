#include "io/http/fields/structured.hpp"

#include "base/encoding.hpp"
#include "tests/support/property.hpp"

namespace berth::testing {
namespace {

/// Within a property: a serialized item, and what it stands for.
std::pair<std::string, http::structured_value> any_item() {
  const std::string parameters =
      *rc::gen::element<std::string>("", ";a", "; a=1;b=\"x,;\\\"\"", ";*=?0");
  const auto number = static_cast<std::int64_t>(between(0, http::largest_structured_integer));
  const std::string raw = any_bytes(between(0, 9));
  const std::vector<std::pair<std::string, http::structured_value>> items{
      {std::to_string(number), number},
      {std::to_string(-number), -number},
      {"?1", true},
      {"?0", false},
      {":" + to_base64(raw) + ":", raw},
      {"-1.25", {}},
      {"\"a, b\"", {}},
      {"text/*", {}},
      {"@1659578233", {}},
      {"%\"f%c3%bc\"", {}}};
  const auto& [text, value] = items[between(0, items.size() - 1)];
  return {text + parameters, value};
}

}  // namespace

TEST_CASE("A structured item of any type is read, and refused with anything after it") {
  check_property([] {
    const auto [text, value] = any_item();
    RC_ASSERT((http::parse_item(any_blanks() + text + any_blanks()) == value));
    RC_ASSERT(
        !http::parse_item(text + *rc::gen::element<std::string>(",", " 1", ";", "\"")).has_value());
  });
}

TEST_CASE("A structured dictionary keeps its order, and the last value of a key") {
  check_property([] {
    http::structured_dictionary expected{{"first", false}};
    std::string field = "first=(1 \"a\" b);c";
    for (std::size_t left = between(0, 5); left > 0; --left) {
      const auto [text, value] = any_item();
      const std::string key = "k" + text_of("az09_-.*") + std::to_string(left);
      expected.emplace_back(key, value);
      field.append(any_blanks())
          .append(",")
          .append(any_blanks())
          .append(key)
          .append("=")
          .append(text);
    }
    expected.front().second = true;
    RC_ASSERT((http::parse_dictionary(field + ",first") == expected));
    RC_ASSERT(!http::parse_dictionary(field + ",").has_value());
  });
}

TEST_CASE("A malformed structured field counts as absent") {
  for (const char* field : {"", "1", "?", "?2", "?10", "true", "?1, ?1", "?1;A"})
    CHECK_FALSE(http::parse_boolean(field).has_value());
  for (const char* field : {"", "-1", "1.0", "+1", "1 2", "1000000000000000", "\"1\"", "?1"})
    CHECK_FALSE(http::parse_natural(field).has_value());
  for (const char* field :
       {"A=1", "a=", "a=(1", "a=(1,2)", "a=:YQ", "a=\"\\x\"", "a=1.2345", "a = 1"})
    CHECK_FALSE(http::parse_dictionary(field).has_value());
}

}  // namespace berth::testing
