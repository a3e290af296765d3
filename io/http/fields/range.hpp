#pragma once

#include <cstdint>
#include <string_view>

namespace berth::http {

struct byte_range {
  enum class extent : std::uint8_t { whole, part, unsatisfiable };
  extent kind = extent::whole;
  std::uint64_t first = 0;
  std::uint64_t size = 0;
  bool operator==(const byte_range&) const = default;
};

/// What a `Range` field selects of `length` bytes (RFC 9110, 14.2). A field that is malformed, has
/// another unit or selects several ranges gives the whole.
byte_range select_range(std::string_view field, std::uint64_t length);

/// Whether an `If-Match` or `If-None-Match` list is `*` or has `tag`, which is strong and quoted.
bool lists_entity_tag(std::string_view field, std::string_view tag, bool weak_counts);

}  // namespace berth::http
