#include "persistence/content/object/part_buffer.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/error.hpp"
#include "base/paired_hasher.hpp"

namespace berth {
namespace {

constexpr std::size_t blocks_for(std::uint64_t size) {
  return (size + part_pool::block_bytes - 1) / part_pool::block_bytes;
}

}  // namespace

void fifo_semaphore::take(std::uint64_t amount) {
  std::unique_lock lock(mutex_);
  const std::uint64_t ticket = next_ticket_++;
  changed_.wait(lock, [&] { return serving_ == ticket && free_ >= amount; });
  free_ -= amount;
  ++serving_;
  changed_.notify_all();
}

bool fifo_semaphore::try_take(std::uint64_t amount) {
  const std::scoped_lock lock(mutex_);
  if (free_ < amount) return false;
  free_ -= amount;
  return true;
}

void fifo_semaphore::give_back(std::uint64_t amount) {
  const std::scoped_lock lock(mutex_);
  free_ += amount;
  changed_.notify_all();
}

std::uint64_t fifo_semaphore::available() {
  const std::scoped_lock lock(mutex_);
  return free_;
}

part_pool::part_pool(std::uint64_t budget_bytes)
    : budget_bytes_(budget_bytes),
      arriving_(budget_bytes / block_bytes * 3 / 4),
      waiting_(budget_bytes / block_bytes / 2),
      read_back_(budget_bytes / block_bytes / 4) {
  if (budget_bytes < min_budget_bytes)
    fail(errc::invalid_request, "The buffer memory for S3 must be at least 32 MiB.");
}

bool part_buffer::reserve(std::size_t size) {
  const std::size_t count = blocks_for(size_ + size) - blocks_.size();
  if (count == 0) return true;
  const bool may_wait = pool_.waiting_.try_take(count);
  if (may_wait) waiting_blocks_ += count;
  pool_.arriving_.take(count);
  add_blocks(count);
  return may_wait;
}

void part_buffer::reserve_for_read_back(std::size_t size) {
  is_read_back_ = true;
  if (size == 0) return;
  pool_.read_back_.take(blocks_for(size));
  add_blocks(blocks_for(size));
}

void part_buffer::add_blocks(std::size_t count) {
  const std::scoped_lock lock(pool_.mutex_);
  for (; count > 0 && !pool_.unused_.empty(); --count) {
    blocks_.push_back(std::move(pool_.unused_.back()));
    pool_.unused_.pop_back();
  }
  for (; count > 0; --count)
    blocks_.push_back(std::make_unique_for_overwrite<char[]>(part_pool::block_bytes));
}

void part_buffer::append(std::string_view content) {
  while (!content.empty()) {
    const std::size_t used = size_ % part_pool::block_bytes;
    const std::size_t copied = content.copy(blocks_.at(size_ / part_pool::block_bytes).get() + used,
                                            part_pool::block_bytes - used);
    content.remove_prefix(copied);
    size_ += copied;
  }
}

void part_buffer::hash_front(std::uint64_t size) {
  update_paired(digest_, views(hashed_, size));
  hashed_ = std::max(hashed_, size);
}

std::string part_buffer::digest() {
  hash_front(size_);
  return digest_.value();
}

std::shared_ptr<part_buffer> part_buffer::split_off(std::uint64_t size) {
  auto front = std::make_shared<part_buffer>(pool_);
  const auto end = blocks_.begin() + static_cast<std::ptrdiff_t>(blocks_for(size));
  std::move(blocks_.begin(), end, std::back_inserter(front->blocks_));
  blocks_.erase(blocks_.begin(), end);
  front->size_ = size;
  front->digest_ = std::exchange(digest_, running_digest());
  front->hashed_ = std::exchange(hashed_, 0);
  size_ -= size;
  const std::size_t freed = waiting_blocks_ - std::min(waiting_blocks_, blocks_.size());
  pool_.waiting_.give_back(freed);
  waiting_blocks_ -= freed;
  return front;
}

void part_buffer::clear() {
  if (blocks_.empty()) return;
  {
    const std::scoped_lock lock(pool_.mutex_);
    std::ranges::move(blocks_, std::back_inserter(pool_.unused_));
  }
  (is_read_back_ ? pool_.read_back_ : pool_.arriving_).give_back(blocks_.size());
  pool_.waiting_.give_back(waiting_blocks_);
  blocks_.clear();
  digest_ = running_digest();
  size_ = hashed_ = waiting_blocks_ = 0;
}

std::vector<std::string_view> part_buffer::views(std::uint64_t offset, std::uint64_t end) const {
  std::vector<std::string_view> views;
  for (end = std::min(end, size_); offset < end; offset += views.back().size()) {
    const std::size_t used = offset % part_pool::block_bytes;
    views.emplace_back(blocks_[offset / part_pool::block_bytes].get() + used,
                       std::min<std::uint64_t>(part_pool::block_bytes - used, end - offset));
  }
  return views;
}

}  // namespace berth
