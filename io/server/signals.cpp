#include "io/server/signals.hpp"

#include <cstdlib>
#include <thread>

namespace berth::server {

signals::signals() {
  sigemptyset(&stopping_);
  sigaddset(&stopping_, SIGTERM);
  sigaddset(&stopping_, SIGINT);
  all_ = stopping_;
  sigaddset(&all_, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &all_, nullptr);
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
}

void signals::wait_for_stop(const std::function<void()>& reload) const {
  for (int received = 0; sigwait(&all_, &received) == 0 && received == SIGHUP;) reload();
}

void signals::exit_within(duration limit) const {
  std::thread([stopping = stopping_, limit] {
    const timespec wait{.tv_sec = limit.count() / 1000,
                        .tv_nsec = limit.count() % 1000 * 1'000'000};
    std::_Exit(sigtimedwait(&stopping, nullptr, &wait) > 0 ? EXIT_FAILURE : EXIT_SUCCESS);
  }).detach();
}

}  // namespace berth::server
