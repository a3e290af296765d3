#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/core/noncopyable.hpp>
#include <functional>

#include "actors/ports.hpp"
#include "base/result.hpp"
#include "io/telemetry/exposition.hpp"

namespace berth::telemetry {

/// Where monitoring runs. Its state belongs to one loop, and its blocking calls get threads of
/// their own, so they wait in no worker's queue.
struct monitoring_threads {
  boost::asio::io_context& loop;
  executor& blocking;
};

/// How long monitoring waits for a store, or for the check of a credential.
inline constexpr duration monitoring_wait{800};

struct query_times {
  /// Callers are answered at the latest so long after the query has begun. Then it is late.
  duration wait = monitoring_wait;
  /// A result also answers those who ask within this time after it.
  duration reuse{0};
  /// While a late query is younger than this, callers get the result of the one before.
  duration patience{0};
  /// A query that is five seconds old may sit on a dead connection. A new one then takes its place,
  /// unless so many are still running.
  std::size_t max_running = 1;
};

/// A blocking query of a store, which may hang. All callers share the result of the newest
/// one. Use it only on the loop, and destroy it only after the threads have ended.
class store_query : boost::noncopyable {
 public:
  using receiver = std::function<void(const result<series_list>&)>;

  /// `silence` is the message of the `unavailable` that callers get when the query is late.
  store_query(monitoring_threads threads, query_times times, std::string silence,
              std::function<void(exposition&)> query);

  void ask(receiver then);

 private:
  using clock = std::chrono::steady_clock;

  void start();
  result<series_list> run() const;
  void finish(clock::time_point started_at, result<series_list> outcome);
  void answer_waiting(const result<series_list>& outcome);
  result<series_list> late_answer() const;

  monitoring_threads threads_;
  query_times times_;
  error silence_;
  std::function<void(exposition&)> query_;
  boost::asio::steady_timer deadline_;
  std::size_t running_ = 0;
  /// These two describe the newest query.
  bool is_running_ = false;
  clock::time_point started_at_;
  /// At most one for each connection.
  std::vector<receiver> waiting_;
  result<series_list> latest_ = series_list{};
  clock::time_point good_until_;
};

}  // namespace berth::telemetry
