#pragma once

#include <prometheus/family.h>
#include <prometheus/histogram.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <list>

#include "io/telemetry/exposition.hpp"

namespace berth::telemetry {

/// Measures how late a timer fires on each event loop, and logs blocking calls on the loops.
/// It is made before the loops run, and destroyed after they have stopped.
class loop_monitor {
 public:
  explicit loop_monitor(const std::vector<boost::asio::io_context*>& loops);

  series_list collect() const { return family_.Collect(); }

 private:
  void sample(boost::asio::steady_timer& timer);

  prometheus::Family<prometheus::Histogram> family_{
      "berth_event_loop_lag_seconds", "How long work that is due waits for its event loop.", {}};
  prometheus::Histogram& lag_;
  std::list<boost::asio::steady_timer> timers_;
};

}  // namespace berth::telemetry
