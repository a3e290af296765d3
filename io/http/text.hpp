#pragma once

// The lexical pieces that HTTP's header fields share.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace berth::http {

/// Removes the text up to and including the first `separator`, and gives it trimmed.
std::string_view take_until(std::string_view& text, char separator);

bool is_alphanumeric(char c);
/// Whether the text can be the name of a header (RFC 9110, 5.6.2).
bool is_token(std::string_view text);
/// Whether the text can be the value of a header, which has no control character but tab.
bool is_field_value(std::string_view text);
/// Whether a comma-separated list has this member, in any letter case.
bool list_contains(std::string_view list, std::string_view member);

/// Joins a host and a port, such as `example.com:80` or `[::1]:80`.
std::string authority_of(const std::string& host, std::uint16_t port);

/// Parses a number of decimal digits only, with a value of at most 2^63 - 1.
std::optional<std::uint64_t> parse_count(std::string_view text);

/// The value of `name` in a list such as `a=1; b="2"`, unquoted.
std::optional<std::string> parameter_of(std::string_view list, std::string_view name);

}  // namespace berth::http
