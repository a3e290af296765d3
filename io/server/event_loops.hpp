#pragma once

#include <boost/asio/io_context.hpp>
#include <caf/fwd.hpp>
#include <memory>
#include <thread>
#include <vector>

#include <boost/core/noncopyable.hpp>
#include "io/server/blocking_pool.hpp"

namespace berth::server {

/// The threads that run both the sockets and the actors, one `io_context` each. An actor runs on
/// the loop that woke it, so a request crosses no thread until it needs a store.
class event_loops {
 public:
  /// Makes `count` loops, and an actor system from `config` that has them as its scheduler.
  ///
  /// The result is never destroyed. Taking down an actor system waits for each actor and its
  /// blocking work, which has no time limit, and all acknowledged data is durable by then.
  static event_loops& make(std::size_t count, std::unique_ptr<caf::actor_system_config> config);

  caf::actor_system& system() { return *system_; }
  const std::vector<boost::asio::io_context*>& contexts() const { return contexts_; }

  /// Runs the loops for as long as it lives. After that, no actor, connection or blocking work runs
  /// again.
  class running : boost::noncopyable {
   public:
    running(event_loops& loops, blocking_pool& pool);
    ~running();

   private:
    event_loops& loops_;
    blocking_pool& pool_;
    std::vector<std::jthread> threads_;
  };

 private:
  std::vector<boost::asio::io_context*> contexts_;
  caf::actor_system* system_ = nullptr;
};

}  // namespace berth::server
