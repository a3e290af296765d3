#pragma once

// The lexical pieces that HTTP's header fields share.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace berth::http {

/// Without spaces and tabs at either end.
std::string_view trim(std::string_view text);

/// Removes the text up to and including the first `separator`, and gives it trimmed.
std::string_view take_until(std::string_view& text, char separator);

bool equals_ignoring_case(std::string_view left, std::string_view right);
std::string lower_case(std::string_view text);

bool is_alphanumeric(char c);
/// RFC 9110, 5.6.2.
bool is_token(std::string_view text);

/// Decimal digits only, and at most 2^63 - 1.
std::optional<std::uint64_t> parse_count(std::string_view text);

/// A `%` without two hex digits stays as it is.
std::string percent_decode(std::string_view text);
/// Leaves letters, digits and `-._~` as they are.
std::string percent_encode(std::string_view text);

/// The value of `name` in a list such as `a=1; b="2"`, unquoted.
std::optional<std::string> parameter_of(std::string_view list, std::string_view name);

}  // namespace berth::http
