#pragma once

#include <csignal>
#include <functional>

#include "messages/ids.hpp"

namespace berth::server {

/// Receives the signals that control a server. Make it before any thread starts, so that all
/// threads inherit its signal mask.
class signals {
 public:
  signals();

  /// Waits for SIGTERM or SIGINT, and calls `reload` at each SIGHUP meanwhile.
  void wait_for_stop(const std::function<void()>& reload) const;

  /// Ends the process after `limit`, or at another SIGTERM or SIGINT, unless it has ended by then.
  void exit_within(duration limit) const;

 private:
  sigset_t stopping_{};
  sigset_t all_{};
};

}  // namespace berth::server
