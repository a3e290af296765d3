#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"

namespace berth {

/// Names an upload: 1 to 128 letters, digits or `-_.~+`, with no dot first. Safe as a file name.
class upload_id {
 public:
  upload_id() = default;
  static std::optional<upload_id> parse(std::string_view text);
  /// Makes an id of 12 hex digits of time, then `random` in hex. The time keeps new ids close
  /// together in the database's indexes.
  static upload_id make(timestamp now, std::string_view random);

  const std::string& text() const { return text_; }
  auto operator<=>(const upload_id&) const = default;

 private:
  std::string text_;
};

/// Orders the writers of one upload. Only the highest token may change it.
enum class fencing_token : std::uint64_t {};

constexpr std::uint64_t number_of(fencing_token token) {
  return static_cast<std::uint64_t>(token);
}

constexpr fencing_token next(fencing_token token) {
  return fencing_token{number_of(token) + 1};
}

}  // namespace berth

template <>
struct std::hash<berth::upload_id> {
  std::size_t operator()(const berth::upload_id& id) const noexcept {
    return std::hash<std::string>{}(id.text());
  }
};
