#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth {

/// Compares in a time that depends on the lengths alone.
bool same_secret(std::string_view one, std::string_view other);

/// The URL-safe alphabet, without padding.
std::string to_base64url(std::string_view raw);
std::optional<std::string> from_base64url(std::string_view text);

}  // namespace berth
