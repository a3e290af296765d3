#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace berth {

using duration = std::chrono::milliseconds;
using timestamp = std::chrono::sys_time<duration>;

/// A time on a clock that never steps, for measuring how long something has taken.
using instant = std::chrono::time_point<std::chrono::steady_clock, duration>;

inline instant steady_time() {
  return std::chrono::floor<duration>(std::chrono::steady_clock::now());
}

/// The machine's own clock. Actors get the time from their `environment` instead.
timestamp system_time();

/// Formats a time in UTC with milliseconds, such as `2026-03-01T09:30:00.250Z`.
std::string to_rfc3339(timestamp at);

/// Reads a time with `Z` or an offset, or a date alone as its midnight in UTC.
std::optional<timestamp> from_rfc3339(std::string_view text);

}  // namespace berth
