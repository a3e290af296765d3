#include "io/http/buffer_pool.hpp"

#include <algorithm>

namespace berth::http {
namespace {

constexpr std::size_t max_spare_blocks = 64;
constexpr std::size_t largest_copy_bytes = buffer_pool::block_bytes / 4;
/// What a copy costs beside its content.
constexpr std::size_t copy_overhead_bytes = 128;

}  // namespace

struct buffer_pool::small_copy {
  small_copy(std::shared_ptr<buffer_pool> owner, std::string_view source)
      : pool(std::move(owner)), content(source) {
    const std::scoped_lock lock(pool->mutex_);
    pool->used_bytes_ += content.size() + copy_overhead_bytes;
  }
  ~small_copy() { pool->give_back(content.size() + copy_overhead_bytes, nullptr); }
  small_copy(const small_copy&) = delete;
  small_copy& operator=(const small_copy&) = delete;

  std::shared_ptr<buffer_pool> pool;
  std::string content;
};

buffer_pool::buffer_pool(std::size_t budget_bytes)
    : budget_bytes_(std::max(budget_bytes, 2 * block_bytes)) {}

buffer_pool::block buffer_pool::try_take() {
  std::unique_lock lock(mutex_);
  return waiting_.empty() && has_room() ? take(lock) : nullptr;
}

buffer_pool::ticket buffer_pool::take_later(std::function<void(block)> then) {
  ticket place = std::make_shared<ticket::element_type>(std::move(then));
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(place);
  }
  give_back(0, nullptr);
  return place;
}

bytes buffer_pool::keep(block filled, std::size_t size) {
  const std::string_view content(filled.get(), size);
  if (size > largest_copy_bytes) return {.owner = std::move(filled), .view = content};
  auto copy = std::make_shared<const small_copy>(shared_from_this(), content);
  const std::string_view copied = copy->content;
  return {.owner = std::move(copy), .view = copied};
}

std::size_t buffer_pool::used_bytes() const {
  const std::scoped_lock lock(mutex_);
  return used_bytes_;
}

/// Unlocks.
buffer_pool::block buffer_pool::take(std::unique_lock<std::mutex>& lock) {
  used_bytes_ += block_bytes;
  memory taken;
  if (!spares_.empty()) {
    taken = std::move(spares_.back());
    spares_.pop_back();
  }
  lock.unlock();
  if (!taken) taken = std::make_unique_for_overwrite<char[]>(block_bytes);
  return {taken.release(),
          [pool = shared_from_this()](char* data) { pool->give_back(block_bytes, memory(data)); }};
}

void buffer_pool::give_back(std::size_t size, memory spare) {
  std::unique_lock lock(mutex_);
  used_bytes_ -= size;
  if (spare && spares_.size() < max_spare_blocks) spares_.push_back(std::move(spare));
  while (!waiting_.empty() && (has_room() || waiting_.front().expired())) {
    ticket next = waiting_.front().lock();
    waiting_.pop_front();
    if (!next) continue;
    (*next)(take(lock));
    // What it captures may hold a block, whose return needs the lock.
    next.reset();
    lock.lock();
  }
}

}  // namespace berth::http
