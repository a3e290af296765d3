#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/bytes.hpp"

namespace berth::http {

/// Bounds the memory that all request and download bodies take together, and shares it among the
/// tenants (C14). Any thread may call it. Each block keeps the pool alive.
///
/// A tenant alone may use the whole budget. A block cannot be taken back from a slow write, so
/// beyond the budget lies a reserve for tenants that hold little: an eighth of the budget, and at
/// least 1 MiB. Of the tenants that wait, the one that holds least is served first.
class buffer_pool : public std::enable_shared_from_this<buffer_pool> {
 public:
  static constexpr std::size_t block_bytes = std::size_t{256} << 10;
  /// `block_bytes` of aligned memory, which return to the pool when the last copy is dropped.
  using block = std::shared_ptr<char>;
  /// A place in the line for a block. Dropping it leaves the line.
  using ticket = std::shared_ptr<std::function<void(block)>>;

  explicit buffer_pool(std::size_t budget_bytes);

  /// Null if the tenant has to wait.
  block try_take(const std::string& tenant);
  /// Calls `then` with a block as soon as it is this caller's turn, on any thread.
  [[nodiscard]] ticket take_later(const std::string& tenant, std::function<void(block)> then);
  /// Wraps `content`, which lies in `filled`. A small one is copied, which frees the block at once.
  bytes keep(const std::string& tenant, block filled, std::string_view content);
  /// Wraps content that arrived outside the pool. If it is large and a block is free, it is copied
  /// there, aligned for a direct write at this offset of its file.
  bytes place(const std::string& tenant, std::string content, std::uint64_t offset);

  std::size_t used_bytes() const;

 private:
  struct arena;
  struct small_copy;

  struct account {
    std::size_t held_bytes = 0;
    /// Lets tenants that hold equally much take turns.
    std::uint64_t served_at = 0;
    std::list<ticket::weak_type> line;
  };
  using account_map = std::map<std::string, account>;
  using account_ref = account_map::iterator;

  // These need the lock.
  account_ref account_of(const std::string& tenant) { return accounts_.try_emplace(tenant).first; }
  void charge(account_ref tenant, std::size_t size);
  void forget_if_unused(account_ref tenant);
  bool has_room(const account& own) const;
  account_ref next_to_serve();
  block take(account_ref tenant, std::unique_lock<std::mutex>& lock);
  void serve_lines(std::unique_lock<std::mutex>& lock);

  void give_back(account_ref tenant, std::size_t size, char* spare);

  std::size_t budget_bytes_;
  std::size_t reserve_bytes_;
  mutable std::mutex mutex_;
  std::size_t used_bytes_ = 0;
  std::shared_ptr<arena> arena_;
  /// The arena's free blocks. Any more come from the heap, and go back to it.
  std::vector<char*> spares_;
  /// Only the tenants that hold memory or wait for it.
  account_map accounts_;
  /// The length of all lines together.
  std::size_t waiting_ = 0;
  std::uint64_t blocks_given_ = 0;
};

}  // namespace berth::http
