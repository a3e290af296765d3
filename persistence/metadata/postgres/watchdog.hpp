#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include <boost/core/noncopyable.hpp>
#include "messages/ids.hpp"

namespace berth::sql {

/// Breaks the socket of a call that takes too long. The server's own timeouts are no help when it
/// is frozen, or when its answer is lost on the way.
class watchdog {
  struct entry {
    int socket;
    std::chrono::steady_clock::time_point deadline;
  };

 public:
  /// The watchdog watches the socket for as long as this object lives.
  class watch : boost::noncopyable {
   public:
    watch(watchdog& owner, int socket);
    ~watch();

   private:
    watchdog& owner_;
    std::list<entry>::iterator place_;
  };

  explicit watchdog(duration timeout);

 private:
  void patrol(const std::stop_token& stop);

  duration timeout_;
  std::mutex mutex_;
  std::condition_variable_any stopped_;
  std::list<entry> watched_;
  std::jthread thread_;
};

}  // namespace berth::sql
