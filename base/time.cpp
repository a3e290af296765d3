#include "base/time.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>

namespace berth {

timestamp system_time() {
  return std::chrono::floor<duration>(std::chrono::system_clock::now());
}

std::string to_rfc3339(timestamp at) {
  const auto midnight = std::chrono::floor<std::chrono::days>(at);
  const std::chrono::year_month_day date{midnight};
  const auto milliseconds = static_cast<int>((at - midnight).count());
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%04d-%02u-%02uT%02d:%02d:%02d.%03dZ",
                static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                static_cast<unsigned>(date.day()), milliseconds / 3'600'000,
                milliseconds / 60'000 % 60, milliseconds / 1000 % 60, milliseconds % 1000);
  return text.data();
}

std::optional<timestamp> from_rfc3339(std::string_view text) {
  std::string whole(text);
  std::ranges::replace(whole, 't', 'T');
  std::ranges::replace(whole, 'z', 'Z');
  if (!whole.contains('T')) whole += "T00:00:00Z";

  std::string fraction;
  if (const std::size_t dot = whole.find('.'); dot != std::string::npos) {
    fraction = whole.substr(dot + 1, whole.find_first_not_of("0123456789", dot + 1) - dot - 1);
    whole.erase(dot, fraction.size() + 1);
  }
  fraction.resize(3, '0');

  std::tm fields{};
  const char* const end = strptime(whole.c_str(), "%Y-%m-%dT%H:%M:%S%z", &fields);
  const auto date = std::chrono::year{fields.tm_year + 1900} / (fields.tm_mon + 1) / fields.tm_mday;
  if (end != whole.c_str() + whole.size() || !date.ok()) return std::nullopt;
  const long seconds = (((fields.tm_hour * 60L) + fields.tm_min) * 60) + fields.tm_sec;
  return std::chrono::sys_days{date} + std::chrono::seconds{seconds - fields.tm_gmtoff} +
         duration{std::stoi(fraction)};
}

}  // namespace berth
