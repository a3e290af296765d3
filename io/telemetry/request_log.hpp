#pragma once

#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/histogram.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "io/http/options.hpp"
#include "io/remote/gateway/port.hpp"

namespace berth::telemetry {

/// Logs, counts and times the requests that have ended, over HTTP and at the actor port. Calls may
/// come from any thread.
class request_log {
 public:
  void record_http(const http::request_record& record);
  void record_actor(const remote::request_record& record);

  std::vector<prometheus::MetricFamily> collect() const;
  std::uint64_t actor_bytes_received() const { return actor_bytes_received_; }
  std::uint64_t actor_bytes_sent() const { return actor_bytes_sent_; }

 private:
  /// The names or the values of up to three labels. Each label has few values.
  using labels = std::array<std::string_view, 3>;

  /// A counter of requests by all labels, and a histogram of their durations by the first label.
  struct meter {
    void observe(const labels& values, std::chrono::microseconds elapsed);

    labels names;
    prometheus::Family<prometheus::Counter> counts;
    prometheus::Family<prometheus::Histogram> seconds;
    std::mutex mutex;
    /// The series by their labels' values, since finding one in its family allocates.
    std::map<std::tuple<std::string, std::string, std::string>,
             std::pair<prometheus::Counter*, prometheus::Histogram*>, std::less<>>
        series;
  };

  meter http_{
      .names = {"route", "method", "status"},
      .counts{"berth_http_requests_total", "HTTP requests that have ended.", {}},
      .seconds{
          "berth_http_request_duration_seconds", "From a request's header to its answer.", {}}};
  meter actors_{
      .names = {"request", "outcome"},
      .counts{"berth_actor_requests_total", "Requests at the actor port that have ended.", {}},
      .seconds{"berth_actor_request_duration_seconds", "From such a request to its answer.", {}}};
  std::atomic<std::uint64_t> actor_bytes_received_ = 0;
  std::atomic<std::uint64_t> actor_bytes_sent_ = 0;
};

}  // namespace berth::telemetry
