#pragma once

// The part of RFC 9651 that upload protocols use. A malformed field gives nothing.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace berth::http {

/// A Boolean, an Integer, a Byte Sequence, or a well-formed value of any other type. Parameters are
/// checked and dropped.
using structured_value = std::variant<std::monostate, bool, std::int64_t, std::string>;
using structured_dictionary = std::vector<std::pair<std::string, structured_value>>;

inline constexpr std::int64_t largest_structured_integer = 999'999'999'999'999;

std::optional<structured_value> parse_item(std::string_view field);
/// Parses a Dictionary. If a key is repeated, its last value is used.
std::optional<structured_dictionary> parse_dictionary(std::string_view field);

std::optional<bool> parse_boolean(std::string_view field);
/// Parses an Integer that is not negative.
std::optional<std::uint64_t> parse_natural(std::string_view field);

}  // namespace berth::http
