#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "messages/ids.hpp"

namespace berth {

/// In UTC with milliseconds, such as `2026-03-01T09:30:00.250Z`.
std::string to_rfc3339(timestamp at);

/// Reads a time with `Z` or an offset, or a date alone as its midnight in UTC.
std::optional<timestamp> from_rfc3339(std::string_view text);

}  // namespace berth
