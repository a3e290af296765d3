#include "io/telemetry/loop_monitor.hpp"

#include <boost/asio/post.hpp>
#include <mutex>
#include <set>

#include "base/event_loop.hpp"
#include "io/telemetry/logging.hpp"

namespace berth::telemetry {
namespace {

/// Every stall that is longer than this is seen.
constexpr std::chrono::milliseconds sample_interval{250};

/// Logs each function only once, so that a bug on a busy path does not flood the log.
void log_blocking_call(const char* function) {
  static std::mutex mutex;
  static std::set<std::string_view> logged;
  const std::scoped_lock lock(mutex);
  if (logged.insert(function).second)
    log_event(spdlog::level::err, "blocking_call_on_event_loop", {{"detail", function}});
}

}  // namespace

loop_monitor::loop_monitor(const std::vector<boost::asio::io_context*>& loops)
    : lag_(family_.Add({}, prometheus::Histogram::BucketBoundaries{0.001, 0.005, 0.025, 0.1, 0.25,
                                                                   0.5, 1, 2.5, 10})) {
  report_blocking_call = log_blocking_call;
  for (boost::asio::io_context* loop : loops)
    boost::asio::post(*loop, [this, &timer = timers_.emplace_back(*loop)] { sample(timer); });
}

void loop_monitor::sample(boost::asio::steady_timer& timer) {
  timer.expires_after(sample_interval);
  timer.async_wait([this, &timer](const boost::system::error_code& cancelled) {
    if (cancelled) return;
    lag_.Observe(in_seconds(std::chrono::steady_clock::now() - timer.expiry()));
    sample(timer);
  });
}

}  // namespace berth::telemetry
