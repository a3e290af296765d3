#pragma once

// The memory of parts, bounded for the whole store.
//
// A half may wait in writers for more bytes, a quarter more is only for bytes on their way to the
// bucket, and a quarter is for tails that are read back. No one waits for the first half: a writer
// that gets none of it sends what it has at once. The rest is freed by S3's replies alone, and is
// handed out in order, so slow clients can neither deadlock nor starve the others.

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "base/digest.hpp"

namespace berth::s3 {

/// A counting semaphore that serves its callers in order.
class allowance {
 public:
  explicit allowance(std::uint64_t total) : free_(total) {}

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

class buffer_pool {
 public:
  static constexpr std::size_t block_bytes = 64 << 10;
  static constexpr std::uint64_t min_budget_bytes = std::uint64_t{32} << 20;

  explicit buffer_pool(std::uint64_t budget_bytes);

  std::uint64_t largest_part_bytes() const { return budget_bytes_ / 4; }
  /// Whether writers hold no more than half of what they may keep waiting.
  bool is_roomy() { return waiting_.available() * block_bytes >= budget_bytes_ / 4; }

 private:
  friend class part_buffer;
  using block = std::unique_ptr<char[]>;

  std::uint64_t budget_bytes_;
  /// Each in blocks.
  allowance arriving_;
  allowance waiting_;
  allowance read_back_;
  std::mutex mutex_;
  std::vector<block> unused_;
};

/// Bytes in blocks of a pool. Used by one thread at a time.
class part_buffer {
 public:
  /// The most that one `reserve` may ask for.
  static constexpr std::size_t max_reserve_bytes = std::size_t{2} << 20;

  explicit part_buffer(buffer_pool& pool) : pool_(pool) {}
  part_buffer(const part_buffer&) = delete;
  part_buffer& operator=(const part_buffer&) = delete;
  ~part_buffer() { clear(); }

  /// Makes room for so many more bytes. If it returns false, the buffer must be sent before its
  /// owner waits for anything but S3.
  bool reserve(std::size_t size);
  /// Makes room in an empty buffer, for a tail.
  void reserve_for_read_back(std::size_t size);
  /// There must be room.
  void append(std::string_view content);

  /// Takes the first `size` bytes into `digest`, as far as that has not happened, and at the same
  /// time `pieces` into `other`.
  void hash_front_beside(std::uint64_t size, running_digest& other,
                         std::span<const std::string_view> pieces);
  /// The raw SHA-256 of all its bytes.
  std::string digest();

  /// Moves whole blocks, or everything, from the front into a buffer that is about to be sent.
  /// They include all that is hashed.
  std::shared_ptr<part_buffer> split_off(std::uint64_t size);
  void clear();

  std::uint64_t size() const { return size_; }
  void add_views_to(std::vector<std::string_view>& views) const { add_views_to(views, 0, size_); }

 private:
  void add_blocks(std::size_t count);
  std::vector<std::string_view> take_unhashed(std::uint64_t end);
  void add_views_to(std::vector<std::string_view>& views, std::uint64_t offset,
                    std::uint64_t end) const;

  buffer_pool& pool_;
  std::deque<buffer_pool::block> blocks_;
  std::uint64_t size_ = 0;
  running_digest digest_;
  std::uint64_t hashed_ = 0;
  std::size_t waiting_blocks_ = 0;
  bool is_read_back_ = false;
};

}  // namespace berth::s3
