#include "config/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <span>
#include "base/text.hpp"

namespace berth::config {
namespace {

struct unit {
  std::string_view names;  ///< Separated by `|`.
  std::uint64_t factor;
};

constexpr auto size_units = std::to_array<unit>({
    {"||b|bytes|", 1},
    {"|k|ki|kib|", 1ULL << 10},
    {"|m|mi|mib|", 1ULL << 20},
    {"|g|gi|gib|", 1ULL << 30},
    {"|t|ti|tib|", 1ULL << 40},
    {"|p|pi|pib|", 1ULL << 50},
    {"|kb|", 1'000},
    {"|mb|", 1'000'000},
    {"|gb|", 1'000'000'000},
    {"|tb|", 1'000'000'000'000},
    {"|pb|", 1'000'000'000'000'000},
});

constexpr auto time_units = std::to_array<unit>({
    {"|ms|", 1},
    {"|s|sec|second|seconds|", 1'000},
    {"|m|min|minute|minutes|", 60'000},
    {"|h|hour|hours|", 3'600'000},
    {"|d|day|days|", 86'400'000},
});

/// Values are capped so that they fit a database's signed integers and a clock's nanoseconds.
constexpr std::uint64_t largest_number = INT64_MAX;
constexpr std::uint64_t longest_time_ms = 100ULL * 365 * 86'400'000;

std::string_view take_while(std::string_view& text, std::string_view characters) {
  const auto taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<std::uint64_t> whole_number(std::string_view digits) {
  std::uint64_t value = 0;
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), value);
  if (problem != std::errc{} || end != digits.end() || value > largest_number) return std::nullopt;
  return value;
}

/// Takes a number and its unit from the front of lower-case text.
std::optional<std::uint64_t> take_quantity(std::string_view& text, std::span<const unit> units) {
  const auto whole = whole_number(take_while(text, "0123456789"));
  const auto point = take_while(text, ".");
  const auto decimals = take_while(text, "0123456789");
  take_while(text, " ");
  const auto name = "|" + std::string(take_while(text, "abcdefghijklmnopqrstuvwxyz")) + "|";
  take_while(text, " ");

  const auto found =
      std::ranges::find_if(units, [&](const unit& each) { return each.names.contains(name); });
  if (!whole || found == units.end() || *whole > largest_number / found->factor)
    return std::nullopt;
  if (point.empty()) return *whole * found->factor;

  const auto fraction = whole_number(decimals);
  if (point.size() > 1 || !fraction || found->factor == 1) return std::nullopt;
  auto part = static_cast<long double>(*fraction) * static_cast<long double>(found->factor);
  for (std::size_t place = 0; place < decimals.size(); ++place) part /= 10;
  const auto value = *whole * found->factor + static_cast<std::uint64_t>(part);
  return value <= largest_number ? std::optional{value} : std::nullopt;
}

}  // namespace

bool parse_switch(std::string_view text) {
  const auto word = lower_case(trim(text));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  throw invalid("expected true or false");
}

std::uint64_t parse_count(std::string_view text) {
  if (const auto value = whole_number(trim(text))) return *value;
  throw invalid("expected a whole number, such as 100");
}

std::uint64_t parse_size(std::string_view text) {
  const auto lower = lower_case(trim(text));
  std::string_view rest = lower;
  const auto value = take_quantity(rest, size_units);
  if (!value || !rest.empty())
    throw invalid("expected a size below 8192PiB, such as 500MB or 5GiB");
  return *value;
}

std::chrono::milliseconds parse_duration(std::string_view text) {
  const auto lower = lower_case(trim(text));
  if (lower == "0") return {};
  if (trim(text).ends_with('M')) throw invalid("expected m for minutes, or days for months");
  std::string_view rest = lower;
  std::uint64_t total = 0;
  do {
    const auto value = take_quantity(rest, time_units);
    if (!value) throw invalid("expected a time with its unit, such as 500ms, 90s, 15m, 24h or 30d");
    total += *value;
    if (total > longest_time_ms) throw invalid("expected a time of at most 100 years");
  } while (!rest.empty());
  return std::chrono::milliseconds{total};
}

listen_address parse_address(std::string_view text) {
  text = trim(text);
  if (text.empty()) return {};
  const auto colon = text.rfind(':');
  auto host = text.substr(0, colon);
  const auto port =
      colon == std::string_view::npos ? std::nullopt : whole_number(text.substr(colon + 1));
  const bool bracketed = host.size() > 2 && host.starts_with('[') && host.ends_with(']');
  if (!port || *port > UINT16_MAX ||
      (!bracketed && host.find_first_of(":/[] ") != std::string_view::npos)) {
    throw invalid("expected HOST:PORT, such as 127.0.0.1:1080 or [::1]:1080");
  }
  if (bracketed) host = host.substr(1, host.size() - 2);
  return {.host = host.empty() ? "0.0.0.0" : std::string(host),
          .port = static_cast<std::uint16_t>(*port)};
}

std::vector<std::string> parse_list(std::string_view text) {
  std::vector<std::string> items;
  while (!text.empty()) {
    const auto item = text.substr(0, text.find(','));
    if (!trim(item).empty()) items.emplace_back(trim(item));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
  }
  return items;
}

std::vector<std::string> parse_words(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (const char letter : text) {
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (letter == quote) {
      quote = 0;
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) throw invalid("a quote is not closed");
  return words;
}

std::string format_size(std::uint64_t size) {
  if (size < 1024) return std::to_string(size) + " B";
  constexpr std::array names{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(size) / 1024;
  std::size_t step = 0;
  for (; value >= 1023.95; ++step) value /= 1024;
  std::array<char, 16> digits{};
  const auto written =
      std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed, 1);
  return std::string(digits.data(), written.ptr) + " " + names.at(step);
}

}  // namespace berth::config
