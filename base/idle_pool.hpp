#pragma once

#include <boost/core/noncopyable.hpp>
#include <memory>
#include <mutex>
#include <vector>

namespace berth {

/// Lends out handles that are costly to make and serve one thread at a time. It keeps no more than
/// were ever in use at once, up to `max_idle`, and must outlive its loans.
template <class Handle>
class idle_pool {
 public:
  using owned = std::unique_ptr<Handle, void (*)(Handle*)>;

  class loan : boost::noncopyable {
   public:
    loan(idle_pool& pool, owned handle) : pool_(pool), handle_(std::move(handle)) {}
    ~loan() {
      const std::scoped_lock lock(pool_.mutex_);
      if (pool_.idle_.size() < pool_.max_idle_) pool_.idle_.push_back(std::move(handle_));
    }

    Handle* get() const { return handle_.get(); }
    Handle* operator->() const { return get(); }

   private:
    idle_pool& pool_;
    owned handle_;
  };

  explicit idle_pool(owned (*make)(), std::size_t max_idle = SIZE_MAX)
      : make_(make), max_idle_(max_idle) {}

  loan borrow() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return {*this, make_()};
    }
    owned handle = std::move(idle_.back());
    idle_.pop_back();
    return {*this, std::move(handle)};
  }

 private:
  owned (*make_)();
  std::size_t max_idle_;
  std::mutex mutex_;
  std::vector<owned> idle_;
};

}  // namespace berth
