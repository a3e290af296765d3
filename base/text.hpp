#pragma once

// ASCII text, as protocols and settings have it. Nothing here depends on the locale.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth {

using header_list = std::vector<std::pair<std::string, std::string>>;

/// The value of the first header that has exactly this name.
std::optional<std::string> find_header(const header_list& headers, std::string_view name);

/// Removes spaces, tabs and line ends from both ends.
std::string_view trim(std::string_view text);

std::string lower_case(std::string_view text);
bool equals_ignoring_case(std::string_view left, std::string_view right);

/// Encodes every byte as `%XX`, except letters, digits and `-._~`.
std::string percent_encode(std::string_view text);
/// Like `percent_encode`, but also leaves slashes as they are.
std::string percent_encode_path(std::string_view path);
/// Decodes `%XX`. A `%` without two hex digits is kept, since clients send such file names.
std::string percent_decode(std::string_view text);

}  // namespace berth
