#include "io/http/buffer_pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <boost/core/noncopyable.hpp>
#include <tuple>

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
  small_copy(std::shared_ptr<buffer_pool> owner, const std::string& name, std::string_view source)
      : pool(std::move(owner)), content(source) {
    const std::scoped_lock lock(pool->mutex_);
    tenant = pool->account_of(name);
    pool->charge(tenant, content.size() + copy_overhead_bytes);
  }
  ~small_copy() { pool->give_back(tenant, content.size() + copy_overhead_bytes, nullptr); }

  std::shared_ptr<buffer_pool> pool;
  account_ref tenant;
  std::string content;
};

buffer_pool::buffer_pool(std::size_t budget_bytes)
    : budget_bytes_(std::max(budget_bytes, 2 * block_bytes)),
      reserve_bytes_(std::max(budget_bytes_ / 8, std::min(budget_bytes_, 4 * block_bytes))),
      arena_(std::make_unique_for_overwrite<arena>()) {
  ::madvise(arena_.get(), sizeof(arena), MADV_HUGEPAGE);
  for (block_memory& each : arena_->blocks) spares_.push_back(each.content.data());
}

buffer_pool::block buffer_pool::try_take(const std::string& tenant) {
  std::unique_lock lock(mutex_);
  const auto own = account_of(tenant);
  if (own->second.line.empty() && has_room(own->second)) return take(own, lock);
  forget_if_unused(own);
  return nullptr;
}

buffer_pool::ticket buffer_pool::take_later(const std::string& tenant,
                                            std::function<void(block)> then) {
  ticket place = std::make_shared<ticket::element_type>(std::move(then));
  std::unique_lock lock(mutex_);
  account_of(tenant)->second.line.push_back(place);
  ++waiting_;
  serve_lines(lock);
  return place;
}

bytes buffer_pool::keep(const std::string& tenant, block filled, std::string_view content) {
  if (content.size() > largest_copy_bytes) return {.owner = std::move(filled), .view = content};
  auto copy = std::make_shared<const small_copy>(shared_from_this(), tenant, content);
  const std::string_view copied = copy->content;
  return {.owner = std::move(copy), .view = copied};
}

bytes buffer_pool::place(const std::string& tenant, std::string content, std::uint64_t offset) {
  const std::size_t skew = offset % disk_block_bytes;
  const bool fits = content.size() > largest_copy_bytes && skew + content.size() <= block_bytes;
  const block room = fits ? try_take(tenant) : nullptr;
  if (!room) return bytes::of(std::move(content));
  std::ranges::copy(content, room.get() + skew);
  return {.owner = room, .view = {room.get() + skew, content.size()}};
}

std::size_t buffer_pool::used_bytes() const {
  const std::scoped_lock lock(mutex_);
  return used_bytes_;
}

void buffer_pool::charge(account_ref tenant, std::size_t size) {
  used_bytes_ += size;
  tenant->second.held_bytes += size;
}

void buffer_pool::forget_if_unused(account_ref tenant) {
  if (tenant->second.held_bytes == 0 && tenant->second.line.empty()) accounts_.erase(tenant);
}

/// A tenant may use the reserve only while it holds less than is left of it. So each tenant leaves
/// about half for those that come later.
bool buffer_pool::has_room(const account& own) const {
  const std::size_t after = used_bytes_ + block_bytes;
  return after <= budget_bytes_ || after + own.held_bytes < budget_bytes_ + reserve_bytes_;
}

/// The tenant whose first in line can be served, or has left. Else it gives the end of the map.
buffer_pool::account_ref buffer_pool::next_to_serve() {
  if (waiting_ == 0) return accounts_.end();
  const auto least = std::ranges::min_element(accounts_, {}, [](const auto& each) {
    const account& own = each.second;
    return std::tuple(own.line.empty(), own.held_bytes, own.served_at);
  });
  const bool has_left = least->second.line.front().expired();
  return has_left || has_room(least->second) ? least : accounts_.end();
}

/// Releases the lock before it returns.
buffer_pool::block buffer_pool::take(account_ref tenant, std::unique_lock<std::mutex>& lock) {
  charge(tenant, block_bytes);
  tenant->second.served_at = ++blocks_given_;
  if (spares_.empty()) {
    lock.unlock();
    const std::shared_ptr<block_memory> extra(
        new block_memory, [pool = shared_from_this(), tenant](block_memory* used) {
          delete used;
          pool->give_back(tenant, block_bytes, nullptr);
        });
    return {extra, extra->content.data()};
  }
  char* taken = spares_.back();
  spares_.pop_back();
  lock.unlock();
  return {taken, [pool = shared_from_this(), tenant](char* data) {
            pool->give_back(tenant, block_bytes, data);
          }};
}

void buffer_pool::serve_lines(std::unique_lock<std::mutex>& lock) {
  for (auto tenant = next_to_serve(); tenant != accounts_.end(); tenant = next_to_serve()) {
    ticket next = tenant->second.line.front().lock();
    tenant->second.line.pop_front();
    --waiting_;
    if (!next) {
      forget_if_unused(tenant);
      continue;
    }
    (*next)(take(tenant, lock));
    // Drop the callback before locking: it may hold a block, and returning one takes the lock.
    next.reset();
    lock.lock();
  }
}

void buffer_pool::give_back(account_ref tenant, std::size_t size, char* spare) {
  std::unique_lock lock(mutex_);
  used_bytes_ -= size;
  tenant->second.held_bytes -= size;
  if (spare != nullptr) spares_.push_back(spare);
  forget_if_unused(tenant);
  serve_lines(lock);
}

}  // namespace berth::http
