#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/error.hpp"
#include "messages/ids.hpp"

namespace berth::sql {

/// Lends connections, each to one thread at a time, and opens them as they are needed. One that
/// comes back with `is_fit()` false is closed.
template <class Connection>
class pool {
 public:
  struct giving_back {
    pool* owner;
    void operator()(Connection* lent) const { owner->take_back(std::unique_ptr<Connection>(lent)); }
  };
  using loan = std::unique_ptr<Connection, giving_back>;

  pool(std::size_t limit, duration timeout, std::function<std::unique_ptr<Connection>()> connect)
      : available_(limit), timeout_(timeout), connect_(std::move(connect)) {}

  /// Lends a connection. Throws `unavailable` if none becomes free in time.
  loan borrow() {
    std::unique_ptr<Connection> link = take_place();
    try {
      if (!link) link = connect_();
    } catch (...) {
      take_back(nullptr);
      throw;
    }
    return loan(link.release(), giving_back{this});
  }

  void close_idle() {
    const std::lock_guard lock(mutex_);
    idle_.clear();
  }

 private:
  std::unique_ptr<Connection> take_place() {
    std::unique_lock lock(mutex_);
    if (!freed_.wait_for(lock, timeout_, [this] { return available_ > 0; }))
      fail(errc::unavailable, "The database is busy.", "no connection came free in time");
    --available_;
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Connection> link = std::move(idle_.back());
    idle_.pop_back();
    return link;
  }

  void take_back(std::unique_ptr<Connection> link) {
    if (link && !link->is_fit()) link.reset();
    const std::lock_guard lock(mutex_);
    if (link) idle_.push_back(std::move(link));
    ++available_;
    freed_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<std::unique_ptr<Connection>> idle_;
  std::size_t available_;
  duration timeout_;
  std::function<std::unique_ptr<Connection>()> connect_;
};

}  // namespace berth::sql
