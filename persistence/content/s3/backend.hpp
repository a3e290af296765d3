#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <string>

#include "base/result.hpp"
#include "persistence/content/s3/bucket.hpp"
#include "persistence/content/s3/buffers.hpp"

namespace berth::s3 {

/// Copies within the bucket take long, so they have threads of their own.
enum class lane : std::uint8_t { requests, copies };

/// What a store shares with its writers and readers.
class backend {
 public:
  backend(const std::string& location, const s3_options& options,
          const aws_environment& environment);
  backend(const backend&) = delete;
  backend& operator=(const backend&) = delete;
  /// Breaks off the requests under way.
  ~backend();

  /// Whether an upload must be staged as objects, since an open multipart upload cannot be read.
  bool must_be_readable(const upload& row) const;

  /// Runs a request on another thread. The job must not own the backend.
  void post(lane which, std::function<void()> job);
  /// Removes an object that no longer counts. Reconciliation takes it if this fails.
  void remove_later(std::string key);

  const s3_options options;
  client requests;
  bucket objects{requests};
  buffer_pool buffers;

 private:
  struct threads;
  std::unique_ptr<threads> threads_;
};

/// A few requests of one upload that run side by side. Those that have not begun when it is
/// destroyed never will.
class request_window {
 public:
  explicit request_window(backend& shared, lane which = lane::requests)
      : shared_(shared), lane_(which) {}
  request_window(const request_window&) = delete;
  request_window& operator=(const request_window&) = delete;
  ~request_window() { *abandoned_ = true; }

  /// Waits while the window is full. Both calls throw the failure of an earlier request.
  void launch(std::function<void()> job);
  void drain();

 private:
  void finish_oldest();

  backend& shared_;
  lane lane_;
  std::deque<std::future<result<>>> running_;
  std::shared_ptr<std::atomic<bool>> abandoned_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace berth::s3
