#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/principal.hpp"

namespace berth {

/// The scopes `upload`, `read`, `remove`, `list` and `share`, which a new API key gets by default.
inline constexpr std::uint8_t tenant_scopes = 31;

std::optional<scope> scope_named(std::string_view name);

/// Returns the `scope` bits for these names, in any letter case. Throws `invalid_request` for an
/// unknown name or an empty list.
std::uint8_t parse_scopes(const std::vector<std::string>& names);

std::vector<std::string> names_of_scopes(std::uint8_t scopes);

}  // namespace berth
