#include "io/http/buffer_pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <boost/core/noncopyable.hpp>

namespace berth::http {
namespace {

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;
constexpr std::size_t largest_copy_bytes = buffer_pool::block_bytes / 4;
/// What a copy costs beside its content.
constexpr std::size_t copy_overhead_bytes = 128;

struct alignas(disk_block_bytes) block_memory {
  std::array<char, buffer_pool::block_bytes> content;
};

}  // namespace

/// Blocks in huge pages, which make both the copy from the socket and a direct write cheaper.
struct alignas(huge_page_bytes) buffer_pool::arena {
  std::array<block_memory, 256> blocks;
};

struct buffer_pool::small_copy : boost::noncopyable {
  small_copy(std::shared_ptr<buffer_pool> owner, std::string_view source)
      : pool(std::move(owner)), content(source) {
    const std::scoped_lock lock(pool->mutex_);
    pool->used_bytes_ += content.size() + copy_overhead_bytes;
  }
  ~small_copy() { pool->give_back(content.size() + copy_overhead_bytes, nullptr); }

  std::shared_ptr<buffer_pool> pool;
  std::string content;
};

buffer_pool::buffer_pool(std::size_t budget_bytes)
    : budget_bytes_(std::max(budget_bytes, 2 * block_bytes)),
      arena_(std::make_unique_for_overwrite<arena>()) {
  ::madvise(arena_.get(), sizeof(arena), MADV_HUGEPAGE);
  for (block_memory& each : arena_->blocks) spares_.push_back(each.content.data());
}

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

bytes buffer_pool::keep(block filled, std::string_view content) {
  if (content.size() > largest_copy_bytes) return {.owner = std::move(filled), .view = content};
  auto copy = std::make_shared<const small_copy>(shared_from_this(), content);
  const std::string_view copied = copy->content;
  return {.owner = std::move(copy), .view = copied};
}

bytes buffer_pool::place(std::string content, std::uint64_t offset) {
  const std::size_t skew = offset % disk_block_bytes;
  const bool fits = content.size() > largest_copy_bytes && skew + content.size() <= block_bytes;
  const block room = fits ? try_take() : nullptr;
  if (!room) return bytes::of(std::move(content));
  std::ranges::copy(content, room.get() + skew);
  return {.owner = room, .view = {room.get() + skew, content.size()}};
}

std::size_t buffer_pool::used_bytes() const {
  const std::scoped_lock lock(mutex_);
  return used_bytes_;
}

/// Releases the lock before it returns.
buffer_pool::block buffer_pool::take(std::unique_lock<std::mutex>& lock) {
  used_bytes_ += block_bytes;
  if (spares_.empty()) {
    lock.unlock();
    const std::shared_ptr<block_memory> extra(new block_memory,
                                              [pool = shared_from_this()](block_memory* used) {
                                                delete used;
                                                pool->give_back(block_bytes, nullptr);
                                              });
    return {extra, extra->content.data()};
  }
  char* taken = spares_.back();
  spares_.pop_back();
  lock.unlock();
  return {taken, [pool = shared_from_this()](char* data) { pool->give_back(block_bytes, data); }};
}

void buffer_pool::give_back(std::size_t size, char* spare) {
  std::unique_lock lock(mutex_);
  used_bytes_ -= size;
  if (spare != nullptr) spares_.push_back(spare);
  while (!waiting_.empty() && (has_room() || waiting_.front().expired())) {
    ticket next = waiting_.front().lock();
    waiting_.pop_front();
    if (!next) continue;
    (*next)(take(lock));
    // Drop the callback before locking: it may hold a block, and returning one takes the lock.
    next.reset();
    lock.lock();
  }
}

}  // namespace berth::http
