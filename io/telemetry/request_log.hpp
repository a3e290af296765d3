#pragma once

#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/histogram.h>

#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "io/http/options.hpp"

namespace berth::telemetry {

/// In seconds.
const prometheus::Histogram::BucketBoundaries& latency_bounds();

/// Logs, counts and times the HTTP requests that have ended. Calls may come from any thread.
class request_log {
 public:
  request_log();

  void note(const http::request_record& record);
  std::vector<prometheus::MetricFamily> collect() const;

 private:
  struct series {
    prometheus::Counter* count;
    prometheus::Histogram* seconds;
  };
  series series_of(const http::request_record& record);

  prometheus::Family<prometheus::Counter> counts_;
  prometheus::Family<prometheus::Histogram> seconds_;
  std::mutex mutex_;
  /// By route, method and status, each of which has few values.
  std::map<std::tuple<std::string, std::string, unsigned>, series, std::less<>> known_;
};

}  // namespace berth::telemetry
