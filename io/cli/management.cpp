#include "io/cli/management.hpp"

#include "actors/environment.hpp"
#include "io/console/logging.hpp"
#include "io/console/pages.hpp"

namespace berth::cli {
namespace {

void log_audit_record(const api::audit_record& record) {
  console::log_event(
      spdlog::level::info, record.operation,
      {{"request", record.request_id}, {"subject", record.subject}, {"by", record.principal}});
}

}  // namespace

management::management(const settings& chosen, const environment& env, const node& actors,
                       const stores& data, credential_checker& credentials,
                       const console::probe_log& probes)
    : actors_(actors),
      public_metrics_(chosen.metrics_public),
      catalog_(*data.database),
      backend_{env.metadata, catalog_, data.people, credentials},
      metrics_(actors, env, *data.database, probes, requests_, actor_requests_),
      readiness_(actors, env, *data.database) {}

http::options management::mounted_on(http::options options) {
  backend_.upload_path = options.base_path;
  options.routes = {
      console::liveness_route(),       readiness_.route(),
      metrics_.route(public_metrics_), console::console_route(),
      console::openapi_route(),        api::make_route(actors_, backend_, log_audit_record)};
  options.observe = [this](const http::request_record& record) { requests_.note(record); };
  return options;
}

}  // namespace berth::cli
