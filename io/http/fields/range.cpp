#include "io/http/fields/range.hpp"

#include <algorithm>
#include <optional>

#include "io/http/text.hpp"

namespace berth::http {
namespace {

/// Parses a byte position. One that is too large to hold becomes `UINT64_MAX`, past any content.
std::optional<std::uint64_t> parse_position(std::string_view text) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos)
    return std::nullopt;
  return parse_count(text).value_or(UINT64_MAX);
}

/// Returns the bytes that one range, such as `0-99`, selects, or nothing if it is malformed.
std::optional<byte_range> select_one_range(std::string_view spec, std::uint64_t length) {
  constexpr byte_range nothing{.kind = byte_range::extent::unsatisfiable};
  const std::size_t dash = spec.find('-');
  if (dash == std::string_view::npos) return std::nullopt;
  const std::optional<std::uint64_t> first = parse_position(spec.substr(0, dash));
  const std::optional<std::uint64_t> last =
      dash > 0 && dash + 1 == spec.size() ? UINT64_MAX : parse_position(spec.substr(dash + 1));
  if (!last) return std::nullopt;
  if (dash == 0) {
    if (*last == 0) return nothing;
    if (length == 0) return byte_range{};
    const std::uint64_t size = std::min(*last, length);
    return byte_range{byte_range::extent::part, length - size, size};
  }
  if (!first || *last < *first) return std::nullopt;
  if (*first >= length) return nothing;
  return byte_range{byte_range::extent::part, *first, std::min(*last, length - 1) - *first + 1};
}

}  // namespace

byte_range select_range(std::string_view field, std::uint64_t length) {
  const byte_range whole{.size = length};
  if (!equals_ignoring_case(take_until(field, '='), "bytes")) return whole;
  std::optional<byte_range> selected;
  while (!field.empty()) {
    const std::string_view spec = take_until(field, ',');
    if (spec.empty()) continue;
    const std::optional<byte_range> range = select_one_range(spec, length);
    if (!range) return whole;
    if (!selected || selected->kind == byte_range::extent::unsatisfiable)
      selected = range;
    else if (range->kind != byte_range::extent::unsatisfiable)
      return whole;
  }
  return selected.value_or(whole);
}

bool lists_entity_tag(std::string_view field, std::string_view tag, bool weak_counts) {
  if (trim(field) == "*") return true;
  while (!field.empty()) {
    std::string_view member = take_until(field, ',');
    if (weak_counts && member.starts_with("W/")) member.remove_prefix(2);
    if (member == tag) return true;
  }
  return false;
}

}  // namespace berth::http
