#pragma once

#include <atomic>
#include <boost/asio/thread_pool.hpp>
#include <deque>
#include <functional>
#include <future>
#include <memory>

#include <boost/core/noncopyable.hpp>
#include "base/result.hpp"

namespace berth {

/// Runs a few requests of one upload side by side. Destroying it drops those that have not begun.
class request_window : boost::noncopyable {
 public:
  explicit request_window(boost::asio::thread_pool& pool) : pool_(pool) {}
  ~request_window() { *abandoned_ = true; }

  /// Starts a job once the window has room. This and `drain` throw the failure of an earlier job.
  void launch(std::function<void()> job);
  void drain();

 private:
  void finish_oldest();

  boost::asio::thread_pool& pool_;
  std::deque<std::future<result<>>> running_;
  std::shared_ptr<std::atomic<bool>> abandoned_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace berth
