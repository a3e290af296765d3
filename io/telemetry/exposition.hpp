#pragma once

#include <prometheus/metric_family.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

namespace berth::telemetry {

using series_list = std::vector<prometheus::MetricFamily>;

/// Gathers series for a scrape.
struct exposition {
  void add(series_list more) { std::ranges::move(more, std::back_inserter(families)); }

  /// A name that ends in `_total` is a counter. Series of one name follow each other.
  template <class Number>
  void add(const std::string& name, const char* help, Number value,
           std::vector<prometheus::ClientMetric::Label> labels = {}) {
    using prometheus::MetricType;
    if (families.empty() || families.back().name != name)
      families.push_back(
          {name, help, name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge});
    prometheus::ClientMetric& series = families.back().metric.emplace_back();
    series.label = std::move(labels);
    series.counter.value = series.gauge.value = static_cast<double>(value);
  }

  series_list families;
};

inline double in_seconds(std::chrono::duration<double> span) {
  return span.count();
}

}  // namespace berth::telemetry
