#include "persistence/content/filesystem/file_output.hpp"

#include <libaio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/core/noncopyable.hpp>
#include <cerrno>
#include <exception>

namespace berth {
namespace {

/// One thread's queue of asynchronous syncs in the kernel.
class sync_queue : boost::noncopyable {
 public:
  static constexpr std::size_t depth = 64;

  sync_queue() { ::io_setup(depth, &context_); }
  ~sync_queue() { ::io_destroy(context_); }

  /// Submits the syncs, and returns how many the kernel accepted, from the first on. That may be
  /// fewer, since the system limits its queues and a sandbox may have none.
  std::size_t start(std::span<const int> descriptors) {
    std::array<iocb*, depth> list{};
    for (std::size_t i = 0; i < descriptors.size(); ++i) {
      list.at(i) = &requests_.at(i);
      ::io_prep_fdsync(list[i], descriptors[i]);
    }
    return std::max(::io_submit(context_, std::ssize(descriptors), list.data()), 0);
  }

  /// Waits for all that were started. Gives the error number of one that failed, or zero.
  int finish(std::size_t started) {
    std::array<io_event, depth> events;
    int error_number = 0;
    for (auto left = static_cast<long>(started); left > 0;) {
      const int count = ::io_getevents(context_, left, left, events.data(), nullptr);
      if (count == -EINTR) continue;
      // Syncs that are not collected now would be mistaken for the next batch's.
      if (count < 0) std::terminate();
      for (const io_event& each : std::span(events).first(count))
        if (each.res != 0) error_number = -static_cast<int>(each.res);
      left -= count;
    }
    return error_number;
  }

 private:
  io_context_t context_ = nullptr;
  std::array<iocb, depth> requests_{};
};

/// Syncs files in parallel. This thread syncs the last one, and any that the kernel did not queue.
bool sync_wave(std::span<const int> descriptors) {
  if (descriptors.size() == 1) return ::fdatasync(descriptors.front()) == 0;
  thread_local sync_queue queue;
  const std::size_t started = queue.start(descriptors.first(descriptors.size() - 1));
  int error_number = 0;
  for (const int each : descriptors.subspan(started))
    if (::fdatasync(each) != 0) error_number = errno;
  errno = std::max(error_number, queue.finish(started));
  return errno == 0;
}

}  // namespace

bool sync_at_once(std::span<const int> descriptors) {
  while (!descriptors.empty()) {
    const std::size_t count = std::min(descriptors.size(), sync_queue::depth);
    if (!sync_wave(descriptors.first(count))) return false;
    descriptors = descriptors.subspan(count);
  }
  return true;
}

}  // namespace berth
