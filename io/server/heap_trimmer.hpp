#pragma once

#include <malloc.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace berth::server {

/// Starts a thread that returns freed memory to the system. Without it, glibc keeps as much as the
/// busiest moment needed.
inline std::jthread start_heap_trimmer() {
  return std::jthread([](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    for (std::unique_lock lock(mutex); !stop.stop_requested(); ::malloc_trim(0))
      never.wait_for(lock, stop, std::chrono::seconds{5}, [] { return false; });
  });
}

}  // namespace berth::server
