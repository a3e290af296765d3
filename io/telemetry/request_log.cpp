#include "io/telemetry/request_log.hpp"

#include <prometheus/metric_family.h>

#include "io/http/problem.hpp"
#include "io/telemetry/logging.hpp"

namespace berth::telemetry {
namespace {

spdlog::level::level_enum level_of(const http::request_record& record) {
  if (record.status >= 500) return spdlog::level::warn;
  // Health checks, metrics scrapes and the console repeat their requests all the time.
  const bool polling = record.route.starts_with('/') && record.method == "GET";
  return record.status < 400 && (polling || record.method == "OPTIONS") ? spdlog::level::debug
                                                                        : spdlog::level::info;
}

spdlog::level::level_enum level_of(const remote::request_record& record) {
  if (record.cause != nullptr)
    return http::status_of(record.cause->code) >= 500 ? spdlog::level::warn : spdlog::level::info;
  // One transfer makes thousands of these requests.
  const bool is_chunk = record.request == "append" || record.request == "read";
  return is_chunk ? spdlog::level::debug : spdlog::level::info;
}

/// What only an HTTP request has. The log leaves out the fields that are empty.
struct http_fields {
  std::string_view id, route, client;
  decltype(log_field::value) status;
};

/// Logs one request. It omits the URL and the headers, since either may hold a credential.
void log_request(std::string_view message, std::string_view method, const auto& record,
                 const http_fields& http = {}) {
  const error* cause = record.cause;
  const std::string_view none;
  log_event(level_of(record), message,
            {{"request", http.id},
             {"upload", record.upload_id},
             {"method", method},
             {"route", http.route},
             {"status", http.status},
             {"received", record.bytes_received},
             {"sent", record.bytes_sent},
             {"microseconds", static_cast<std::uint64_t>(record.elapsed.count())},
             {"client", http.client},
             {"problem", cause != nullptr ? name_of(cause->code) : none},
             {"error", cause != nullptr ? std::string_view(cause->message) : none},
             {"detail", cause != nullptr ? std::string_view(cause->detail) : none}});
}

}  // namespace

void request_log::meter::observe(const labels& values, std::chrono::microseconds elapsed) {
  static const prometheus::Histogram::BucketBoundaries bounds_seconds{
      0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600};
  const std::tuple key(values[0], values[1], values[2]);
  const std::lock_guard lock(mutex);
  auto found = series.find(key);
  if (found == series.end()) {
    prometheus::Labels all;
    for (std::size_t i = 0; i < names.size() && !names[i].empty(); ++i)
      all.emplace(names[i], values[i]);
    const prometheus::Labels first{{std::string(names[0]), std::string(values[0])}};
    found =
        series.emplace(key, std::pair(&counts.Add(all), &seconds.Add(first, bounds_seconds))).first;
  }
  const auto [count, durations] = found->second;
  count->Increment();
  durations->Observe(std::chrono::duration<double>(elapsed).count());
}

void request_log::record_http(const http::request_record& record) {
  http_.observe({record.route, record.method, std::to_string(record.status)}, record.elapsed);
  log_request("request", record.method, record,
              {record.request_id, record.route, record.client, std::uint64_t{record.status}});
}

void request_log::record_actor(const remote::request_record& record) {
  actors_.observe({record.request, record.cause != nullptr ? name_of(record.cause->code) : "ok"},
                  record.elapsed);
  actor_bytes_received_ += record.bytes_received;
  actor_bytes_sent_ += record.bytes_sent;
  log_request("actor_request", record.request, record);
}

std::vector<prometheus::MetricFamily> request_log::collect() const {
  std::vector<prometheus::MetricFamily> families;
  for (const meter* each : {&http_, &actors_}) {
    std::ranges::move(each->counts.Collect(), std::back_inserter(families));
    std::ranges::move(each->seconds.Collect(), std::back_inserter(families));
  }
  return families;
}

}  // namespace berth::telemetry
