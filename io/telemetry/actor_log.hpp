#pragma once

#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/histogram.h>

#include <atomic>
#include <vector>

#include "io/remote/gateway/port.hpp"

namespace berth::telemetry {

/// Logs, counts and times the actor port's requests. Calls may come from any thread.
class actor_log {
 public:
  actor_log();

  void note(const remote::request_record& record);
  std::vector<prometheus::MetricFamily> collect() const;
  std::uint64_t bytes_received() const { return bytes_received_; }
  std::uint64_t bytes_sent() const { return bytes_sent_; }

 private:
  prometheus::Family<prometheus::Counter> counts_;
  prometheus::Family<prometheus::Histogram> seconds_;
  std::atomic<std::uint64_t> bytes_received_ = 0;
  std::atomic<std::uint64_t> bytes_sent_ = 0;
};

}  // namespace berth::telemetry
