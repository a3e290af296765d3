#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "actors/ports.hpp"

namespace berth::server {

/// Gives each piece of work a thread at once, and starts a new thread if none is idle. It prefers
/// the thread that ran last, whose caches are warm.
class blocking_pool final : public executor {
 public:
  void post(std::function<void()> work) override;

  /// Waits for the work that is running, and ends the threads. Nothing is posted after it.
  void join();

 private:
  struct runner {
    std::condition_variable wake;
    std::function<void()> work;
    std::jthread thread;
  };

  void serve(runner& own);

  std::mutex mutex_;
  std::vector<runner*> idle_;
  bool stopping_ = false;
  std::list<runner> runners_;
};

}  // namespace berth::server
