#include "io/telemetry/request_log.hpp"

#include <prometheus/metric_family.h>

#include "io/telemetry/logging.hpp"

namespace berth::telemetry {
namespace {

spdlog::level::level_enum level_of(const http::request_record& record) {
  if (record.status >= 500) return spdlog::level::warn;
  // Probes, scrapes and the console poll.
  const bool polling = record.route.starts_with('/') && record.method == "GET";
  return record.status < 400 && (polling || record.method == "OPTIONS") ? spdlog::level::debug
                                                                        : spdlog::level::info;
}

/// No part of the URL or the headers is logged, since either may hold a credential.
void log_request(const http::request_record& record) {
  const error* cause = record.cause;
  const std::string_view none;
  log_event(level_of(record), "request",
            {{"request", record.request_id},
             {"upload", record.upload_id},
             {"method", record.method},
             {"route", record.route},
             {"status", std::uint64_t{record.status}},
             {"received", record.bytes_received},
             {"sent", record.bytes_sent},
             {"microseconds", static_cast<std::uint64_t>(record.elapsed.count())},
             {"client", record.client},
             {"problem", cause != nullptr ? name_of(cause->code) : none},
             {"error", cause != nullptr ? std::string_view(cause->message) : none},
             {"detail", cause != nullptr ? std::string_view(cause->detail) : none}});
}

}  // namespace

const prometheus::Histogram::BucketBoundaries& latency_bounds() {
  static const prometheus::Histogram::BucketBoundaries bounds{
      0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600};
  return bounds;
}

request_log::request_log()
    : counts_("berth_http_requests_total", "HTTP requests that have ended.", {}),
      seconds_("berth_http_request_duration_seconds", "From a request's header to its answer.",
               {}) {}

request_log::series request_log::series_of(const http::request_record& record) {
  const std::lock_guard lock(mutex_);
  const auto found = known_.find(std::tuple(record.route, record.method, record.status));
  if (found != known_.end()) return found->second;
  const std::string route(record.route);
  const std::string method(record.method);
  return known_[{route, method, record.status}] = {
             .count = &counts_.Add(
                 {{"route", route}, {"method", method}, {"status", std::to_string(record.status)}}),
             .seconds = &seconds_.Add({{"route", route}}, latency_bounds())};
}

void request_log::note(const http::request_record& record) {
  const series own = series_of(record);
  own.count->Increment();
  own.seconds->Observe(std::chrono::duration<double>(record.elapsed).count());
  log_request(record);
}

std::vector<prometheus::MetricFamily> request_log::collect() const {
  std::vector<prometheus::MetricFamily> families = counts_.Collect();
  for (prometheus::MetricFamily& family : seconds_.Collect()) families.push_back(std::move(family));
  return families;
}

}  // namespace berth::telemetry
