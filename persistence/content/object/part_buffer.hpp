#pragma once

// The memory in which an object store collects parts. One budget covers all its uploads:
//
// - Half of it may lie in writers that wait for more bytes. A writer never waits for this share. If
//   it gets none, it sends what it has at once.
// - A quarter is only for bytes on their way to the storage.
// - A quarter is for bytes that are read back from the storage, to be sent in a larger part.
//
// The two quarters are freed by the storage's replies alone, and are handed out in order. So slow
// clients can neither deadlock nor starve the others.

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include <boost/core/noncopyable.hpp>
#include "base/digest.hpp"

namespace berth {

/// A counting semaphore that serves its callers in order.
class fifo_semaphore {
 public:
  explicit fifo_semaphore(std::uint64_t total) : free_(total) {}

  void take(std::uint64_t amount);
  bool try_take(std::uint64_t amount);
  void give_back(std::uint64_t amount);
  std::uint64_t available();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t free_;
  std::uint64_t next_ticket_ = 0;
  std::uint64_t serving_ = 0;
};

class part_pool {
 public:
  static constexpr std::size_t block_bytes = 64 << 10;
  static constexpr std::uint64_t min_budget_bytes = std::uint64_t{32} << 20;

  explicit part_pool(std::uint64_t budget_bytes);

  std::uint64_t largest_part_bytes() const { return budget_bytes_ / 4; }
  /// Whether writers hold no more than half of what they may keep waiting.
  bool has_spare_memory() { return waiting_.available() * block_bytes >= budget_bytes_ / 4; }

 private:
  friend class part_buffer;
  using block = std::unique_ptr<char[]>;

  std::uint64_t budget_bytes_;
  /// These count blocks. A block in `waiting_` is counted in `arriving_` too.
  fifo_semaphore arriving_;
  fifo_semaphore waiting_;
  fifo_semaphore read_back_;
  std::mutex mutex_;
  std::vector<block> unused_;
};

/// Bytes in blocks of a pool. Used by one thread at a time.
class part_buffer : boost::noncopyable {
 public:
  /// The most that one `reserve` may ask for.
  static constexpr std::size_t max_reserve_bytes = std::size_t{2} << 20;

  explicit part_buffer(part_pool& pool) : pool_(pool) {}
  ~part_buffer() { clear(); }

  /// Makes room for `size` more bytes. If it returns false, the owner must send the buffer before
  /// it waits for anything but the storage.
  bool reserve(std::size_t size);
  /// Makes room in an empty buffer, for bytes that are read back.
  void reserve_for_read_back(std::size_t size);
  /// Appends content, for which the caller has reserved room.
  void append(std::string_view content);

  /// Hashes the first `size` bytes now, so that `digest` has less left to do.
  void hash_front(std::uint64_t size);
  /// The raw SHA-256 of all its bytes.
  std::string digest();

  /// Moves whole blocks, or everything, from the front into a buffer that is about to be sent.
  /// They must include all bytes that `hash_front` has hashed.
  std::shared_ptr<part_buffer> split_off(std::uint64_t size);
  void clear();

  std::uint64_t size() const { return size_; }
  /// The bytes from `offset` up to `end`, or up to the last.
  std::vector<std::string_view> views(std::uint64_t offset = 0,
                                      std::uint64_t end = UINT64_MAX) const;

 private:
  void add_blocks(std::size_t count);

  part_pool& pool_;
  std::deque<part_pool::block> blocks_;
  std::uint64_t size_ = 0;
  running_digest digest_;
  std::uint64_t hashed_ = 0;
  std::size_t waiting_blocks_ = 0;
  bool is_read_back_ = false;
};

}  // namespace berth
