#include "persistence/metadata/postgres/watchdog.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace berth::sql {

// Watches a duplicate of the descriptor, since libpq may close its own in the middle of a call, and
// that number may then be reused.
watchdog::watch::watch(watchdog& owner, int socket) : owner_(owner) {
  const entry fresh{::fcntl(socket, F_DUPFD_CLOEXEC, 0),
                    std::chrono::steady_clock::now() + owner.timeout_};
  const std::lock_guard lock(owner_.mutex_);
  place_ = owner_.watched_.insert(owner_.watched_.end(), fresh);
}

watchdog::watch::~watch() {
  const std::lock_guard lock(owner_.mutex_);
  if (place_->socket >= 0) ::close(place_->socket);
  owner_.watched_.erase(place_);
}

watchdog::watchdog(duration timeout)
    : timeout_(timeout), thread_([this](const std::stop_token& stop) { patrol(stop); }) {}

void watchdog::patrol(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stopped_.wait_for(lock, stop, timeout_ / 8, [&] { return stop.stop_requested(); }))
    for (const entry& each : watched_)
      if (each.socket >= 0 && each.deadline <= std::chrono::steady_clock::now())
        ::shutdown(each.socket, SHUT_RDWR);
}

}  // namespace berth::sql
