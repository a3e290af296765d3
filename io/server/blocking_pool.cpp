#include "io/server/blocking_pool.hpp"

#include <pthread.h>

#include <system_error>
#include <utility>

namespace berth::server {

void blocking_pool::join() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  lock.unlock();
  for (runner& each : runners_) each.wake.notify_one();
  runners_.clear();
}

void blocking_pool::post(std::function<void()> work) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    runner& fresh = runners_.emplace_back();
    fresh.work = std::move(work);
    try {
      fresh.thread = std::jthread([this, &fresh] { serve(fresh); });
    } catch (const std::system_error&) {
      runners_.pop_back();  // Destroying the work answers its requests with an error.
      throw;
    }
    return;
  }
  runner& chosen = *idle_.back();
  idle_.pop_back();
  chosen.work = std::move(work);
  lock.unlock();
  chosen.wake.notify_one();
}

void blocking_pool::serve(runner& own) {
  pthread_setname_np(pthread_self(), "berth-worker");
  for (std::unique_lock lock(mutex_); own.work;) {
    lock.unlock();
    std::exchange(own.work, nullptr)();
    lock.lock();
    idle_.push_back(&own);
    own.wake.wait(lock, [&] { return own.work || stopping_; });
  }
}

}  // namespace berth::server
