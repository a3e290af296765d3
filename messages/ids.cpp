#include "messages/ids.hpp"

#include <algorithm>

#include "base/encoding.hpp"

namespace berth {

std::optional<upload_id> upload_id::parse(std::string_view text) {
  const auto allowed = [](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           std::string_view("-_.~+").contains(c);
  };
  if (text.empty() || text.size() > 128 || text.front() == '.') return std::nullopt;
  if (!std::ranges::all_of(text, allowed)) return std::nullopt;
  upload_id id;
  id.text_ = text;
  return id;
}

upload_id upload_id::make(timestamp now, std::string_view random) {
  const auto time_ms = static_cast<std::uint64_t>(now.time_since_epoch().count());
  std::string raw;
  for (int shift = 40; shift >= 0; shift -= 8) raw += static_cast<char>(time_ms >> shift);
  upload_id id;
  id.text_ = to_hex(raw.append(random));
  return id;
}

}  // namespace berth
