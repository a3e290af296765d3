#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

/// Content can be written to the disk without a copy if its address in memory and its offset in the
/// file are equal modulo this size.
inline constexpr std::size_t disk_block_bytes = 4096;

/// Immutable content, passed by reference count. Its buffer is free when the last copy goes.
struct bytes {
  std::shared_ptr<const void> owner;
  std::string_view view;

  static bytes of(std::string content) {
    auto owner = std::make_shared<const std::string>(std::move(content));
    return {.owner = owner, .view = *owner};
  }
};

inline std::vector<std::string_view> views_of(std::span<const bytes> chunks) {
  std::vector<std::string_view> views;
  views.reserve(chunks.size());
  for (const bytes& chunk : chunks) views.push_back(chunk.view);
  return views;
}

}  // namespace berth
