#include "io/telemetry/actor_log.hpp"

#include <prometheus/metric_family.h>

#include "io/http/problem.hpp"
#include "io/telemetry/logging.hpp"
#include "io/telemetry/request_log.hpp"

namespace berth::telemetry {
namespace {

spdlog::level::level_enum actor_level_of(const remote::request_record& record) {
  if (record.cause != nullptr)
    return http::status_of(record.cause->code) >= 500 ? spdlog::level::warn : spdlog::level::info;
  // One transfer is thousands of these.
  const bool is_step = record.request == "append" || record.request == "read";
  return is_step ? spdlog::level::debug : spdlog::level::info;
}

}  // namespace

actor_log::actor_log()
    : counts_("berth_actor_requests_total", "Requests at the actor port that have ended.", {}),
      seconds_("berth_actor_request_duration_seconds", "From such a request to its answer.", {}) {}

void actor_log::note(const remote::request_record& record) {
  const std::string request(record.request);
  const error none;
  const error& cause = record.cause != nullptr ? *record.cause : none;
  const std::string_view problem = record.cause != nullptr ? name_of(cause.code) : "";
  counts_.Add({{"request", request}, {"outcome", std::string(problem.empty() ? "ok" : problem)}})
      .Increment();
  seconds_.Add({{"request", request}}, latency_bounds())
      .Observe(std::chrono::duration<double>(record.elapsed).count());
  bytes_received_ += record.bytes_received;
  bytes_sent_ += record.bytes_sent;
  log_event(actor_level_of(record), "actor_request",
            {{"upload", record.upload_id},
             {"method", record.request},
             {"received", record.bytes_received},
             {"sent", record.bytes_sent},
             {"microseconds", static_cast<std::uint64_t>(record.elapsed.count())},
             {"problem", problem},
             {"error", std::string_view(cause.message)},
             {"detail", std::string_view(cause.detail)}});
}

std::vector<prometheus::MetricFamily> actor_log::collect() const {
  std::vector<prometheus::MetricFamily> families = counts_.Collect();
  std::ranges::move(seconds_.Collect(), std::back_inserter(families));
  return families;
}

}  // namespace berth::telemetry
