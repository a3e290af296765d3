#include "io/http/fields/date.hpp"

#include <array>
#include <ctime>

namespace berth::http {
namespace {

// The process stays in the C locale, so the names of days and months are English.
constexpr const char* date_format = "%a, %d %b %Y %H:%M:%S GMT";

}  // namespace

std::string date_field(timestamp time) {
  const std::time_t seconds =
      std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 48> text{};
  return {text.data(), std::strftime(text.data(), text.size(), date_format, &parts)};
}

std::optional<std::chrono::sys_seconds> parse_date(std::string_view field) {
  const std::string text(field);
  for (const char* format : {date_format, "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y"}) {
    std::tm parts{};
    if (strptime(text.c_str(), format, &parts) == text.c_str() + text.size())
      return std::chrono::sys_seconds{std::chrono::seconds{timegm(&parts)}};
  }
  return std::nullopt;
}

}  // namespace berth::http
