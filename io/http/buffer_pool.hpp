#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/bytes.hpp"

namespace berth::http {

/// Bounds the memory that all request and download bodies take together. Any thread may call it.
/// Each block keeps the pool alive.
class buffer_pool : public std::enable_shared_from_this<buffer_pool> {
 public:
  static constexpr std::size_t block_bytes = std::size_t{256} << 10;
  /// `block_bytes` of aligned memory, which return to the pool when the last copy is dropped.
  using block = std::shared_ptr<char>;
  /// A place in the line for a block. Dropping it leaves the line.
  using ticket = std::shared_ptr<std::function<void(block)>>;

  explicit buffer_pool(std::size_t budget_bytes);

  /// Null if the budget is spent, or others are waiting.
  block try_take();
  /// Calls `then` with a block as soon as it is this caller's turn, on any thread.
  [[nodiscard]] ticket take_later(std::function<void(block)> then);
  /// Wraps `content`, which lies in `filled`. A small one is copied, which frees the block at once.
  bytes keep(block filled, std::string_view content);
  /// Wraps content that arrived outside the pool. If it is large and a block is free, it is copied
  /// there, aligned for a direct write at this offset of its file.
  bytes place(std::string content, std::uint64_t offset);

  std::size_t used_bytes() const;

 private:
  struct arena;
  struct small_copy;

  bool has_room() const { return used_bytes_ + block_bytes <= budget_bytes_; }
  block take(std::unique_lock<std::mutex>& lock);
  void give_back(std::size_t size, char* spare);

  std::size_t budget_bytes_;
  mutable std::mutex mutex_;
  std::size_t used_bytes_ = 0;
  std::shared_ptr<arena> arena_;
  /// The arena's free blocks. Any more come from the heap, and go back to it.
  std::vector<char*> spares_;
  std::deque<ticket::weak_type> waiting_;
};

}  // namespace berth::http
