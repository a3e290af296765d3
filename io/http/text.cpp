#include "io/http/text.hpp"

#include <algorithm>
#include <charconv>

namespace berth::http {
namespace {

/// Removes a token or a quoted string, and the semicolon after it.
std::string take_parameter_value(std::string_view& list) {
  if (!list.starts_with('"')) return std::string(take_until(list, ';'));
  std::string value;
  std::size_t at = 1;
  for (; at < list.size() && list[at] != '"'; ++at) {
    if (list[at] == '\\' && at + 1 < list.size()) ++at;
    value += list[at];
  }
  list.remove_prefix(at);
  take_until(list, ';');
  return value;
}

}  // namespace

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return trim(taken);
}

bool is_alphanumeric(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_alphanumeric(c) || std::string_view("!#$%&'*+-.^_`|~").contains(c);
  });
}

bool is_field_value(std::string_view text) {
  return std::ranges::none_of(text,
                              [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; });
}

bool list_contains(std::string_view list, std::string_view member) {
  while (!list.empty())
    if (equals_ignoring_case(take_until(list, ','), member)) return true;
  return false;
}

std::string authority_of(const std::string& host, std::uint16_t port) {
  return (!host.contains(':') ? host : "[" + host + "]") + ":" + std::to_string(port);
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  std::uint64_t count = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (fault != std::errc{} || end != text.data() + text.size() || count > INT64_MAX)
    return std::nullopt;
  return count;
}

std::optional<std::string> parameter_of(std::string_view list, std::string_view name) {
  while (!list.empty()) {
    const std::size_t end = list.find_first_of("=;");
    if (end == std::string_view::npos) break;
    const std::string_view key = trim(list.substr(0, end));
    const bool has_value = list[end] == '=';
    list = trim(list.substr(end + 1));
    if (!has_value) continue;
    std::string value = take_parameter_value(list);
    if (equals_ignoring_case(key, name)) return value;
  }
  return std::nullopt;
}

}  // namespace berth::http
