#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "workload.hpp"

namespace berth::bench {

using steady = std::chrono::steady_clock;

/// One file on its way.
struct transfer {
  std::uint64_t index = 0;
  steady::time_point began;
  /// Where the server keeps it.
  std::string location;
};

/// Hands out the transfers of the timed part, and measures them and the server. Thread-safe.
class meter {
 public:
  explicit meter(const workload& work) : work_(work) {}

  void start();
  /// Empty once the count or the time is used up.
  std::optional<transfer> next();
  void finish(transfer done, std::uint64_t bytes);
  void stop();

  const std::vector<transfer>& uploads() const { return uploads_; }
  /// The uploads to read back.
  std::vector<transfer> to_check() const;
  nlohmann::json report() const;

 private:
  const workload& work_;
  std::mutex mutex_;
  std::vector<int> processes_;
  steady::time_point started_;
  std::uint64_t issued_ = 0;
  std::uint64_t bytes_ = 0;
  std::vector<double> latencies_ms_;
  std::vector<transfer> uploads_;
  double seconds_ = 0;
  double server_cpu_seconds_ = 0;
  double own_cpu_seconds_ = 0;
  double peak_mib_ = 0;
};

double seconds_since(steady::time_point start);

}  // namespace berth::bench
