#pragma once

// ASCII text, as protocols and settings have it. Nothing here depends on the locale.

#include <string>
#include <string_view>

namespace berth {

/// Without spaces, tabs and line ends at either end.
std::string_view trim(std::string_view text);

std::string lower_case(std::string_view text);
bool equals_ignoring_case(std::string_view left, std::string_view right);

/// Leaves letters, digits and `-._~` as they are.
std::string percent_encode(std::string_view text);
/// Also leaves slashes.
std::string percent_encode_path(std::string_view path);
/// A `%` without two hex digits stays as it is, since clients send file names so.
std::string percent_decode(std::string_view text);

}  // namespace berth
