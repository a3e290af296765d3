#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <vector>

#include "io/http/route.hpp"

namespace berth {
class node;
}

namespace berth::telemetry {

/// A response that is computed from the stores and is the same for every caller. Concurrent
/// requests share one computation on one worker. It must outlive the node's blocking work.
class shared_answer {
 public:
  /// `compute` blocks. Its result also answers the requests that arrive within `reuse` after it.
  shared_answer(const node& actors, duration reuse, std::function<http::response()> compute)
      : actors_(actors), reuse_(reuse), compute_(std::move(compute)) {}

  /// Answers 503 at once while a computation is stuck.
  void ask(const http::responder& respond);

 private:
  using clock = std::chrono::steady_clock;

  void start();
  void deliver(const http::response& answer);

  const node& actors_;
  duration reuse_;
  std::function<http::response()> compute_;

  std::mutex mutex_;
  /// The requests that wait for the running computation, at most one for each connection. Empty if
  /// none is running.
  std::vector<http::responder> waiting_;
  clock::time_point started_at_;
  clock::time_point good_until_;
  http::response latest_;
};

}  // namespace berth::telemetry
