#include "persistence/content/filesystem/parallel_sync.hpp"

#include <libaio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace berth {
namespace {

/// A thread's queue to the kernel.
class sync_queue {
 public:
  static constexpr std::size_t depth = 64;

  sync_queue() { ::io_setup(depth, &context_); }
  sync_queue(const sync_queue&) = delete;
  sync_queue& operator=(const sync_queue&) = delete;
  ~sync_queue() { ::io_destroy(context_); }

  /// Gives how many of the first orders the kernel took. The system limits its queues, and a
  /// sandbox may have none.
  std::size_t start(std::span<const sync_order> orders) {
    std::array<iocb*, depth> list{};
    for (std::size_t i = 0; i < orders.size(); ++i) {
      list.at(i) = &requests_.at(i);
      (orders[i].data_only ? ::io_prep_fdsync : ::io_prep_fsync)(list[i], orders[i].descriptor);
    }
    return std::max(::io_submit(context_, std::ssize(orders), list.data()), 0);
  }

  /// Waits for all that were started, and writes down the error number of each.
  void finish(std::span<int> outcomes) {
    std::array<io_event, depth> events;
    for (long left = std::ssize(outcomes); left > 0;) {
      const int count = ::io_getevents(context_, left, left, events.data(), nullptr);
      if (count == -EINTR) continue;
      if (count < 0) std::terminate();
      for (const io_event& each : std::span(events).first(count))
        outcomes[each.obj - requests_.data()] = -static_cast<int>(each.res);
      left -= count;
    }
  }

 private:
  io_context_t context_ = nullptr;
  std::array<iocb, depth> requests_{};
};

int sync_here(const sync_order& order) {
  return (order.data_only ? ::fdatasync : ::fsync)(order.descriptor) == 0 ? 0 : errno;
}

/// This thread takes the last one itself, and those that the kernel did not.
const sync_order* sync_wave(std::span<const sync_order> orders) {
  if (orders.size() == 1) return sync_here(orders.front()) == 0 ? nullptr : orders.data();
  thread_local sync_queue queue;
  std::array<int, sync_queue::depth> outcomes{};
  const std::size_t started = queue.start(orders.first(orders.size() - 1));
  for (std::size_t i = started; i < orders.size(); ++i) outcomes.at(i) = sync_here(orders[i]);
  queue.finish(std::span(outcomes).first(started));
  for (std::size_t i = 0; i < orders.size(); ++i) {
    errno = outcomes.at(i);
    if (errno != 0) return &orders[i];
  }
  return nullptr;
}

}  // namespace

const sync_order* sync_at_once(std::span<const sync_order> orders) {
  while (!orders.empty()) {
    const std::size_t count = std::min(orders.size(), sync_queue::depth);
    if (const sync_order* failed = sync_wave(orders.first(count))) return failed;
    orders = orders.subspan(count);
  }
  return nullptr;
}

}  // namespace berth
