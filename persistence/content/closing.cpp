#include "persistence/content/closing.hpp"

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "base/event_loop.hpp"

namespace berth {
namespace {

constexpr std::size_t closing_threads = 16;
constexpr int max_backlog = 256;

std::atomic<int> backlog = 0;

}  // namespace

void closer::operator()(closable* object) const {
  std::unique_ptr<closable> owned(object);
  if (!on_event_loop || owned->closes_at_once()) return;
  static boost::asio::thread_pool threads(closing_threads);
  ++backlog;
  boost::asio::post(threads, [owned = std::move(owned)] mutable {
    owned.reset();
    if (backlog-- == max_backlog) backlog.notify_all();
  });
}

void await_closer() {
  for (int seen = backlog; seen >= max_backlog; seen = backlog) backlog.wait(seen);
}

}  // namespace berth
