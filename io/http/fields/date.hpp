#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "messages/ids.hpp"

namespace berth::http {

/// Formats a time as HTTP does, such as `Sun, 06 Nov 1994 08:49:37 GMT`.
std::string date_field(timestamp time);
std::optional<std::chrono::sys_seconds> parse_date(std::string_view field);

}  // namespace berth::http
