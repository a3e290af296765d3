#include "io/server/management_routes.hpp"

#include "actors/environment.hpp"
#include "io/telemetry/logging.hpp"
#include "io/web/pages.hpp"

namespace berth::server {
namespace {

void log_audit_record(const admin::audit_record& record) {
  telemetry::log_event(
      spdlog::level::info, record.operation,
      {{"request", record.request_id}, {"subject", record.subject}, {"by", record.principal}});
}

}  // namespace

management_routes::management_routes(const settings& chosen, const environment& env,
                                     const node& actors, const stores& data,
                                     credential_checker& credentials,
                                     const telemetry::probe_log& probes)
    : actors_(actors),
      public_metrics_(chosen.metrics_public),
      catalog_(*data.database),
      backend_{env.metadata, catalog_, data.people, credentials},
      metrics_(actors, env, *data.database, probes, requests_),
      readiness_(actors, env, *data.database) {}

http::options management_routes::mounted_on(http::options options) {
  backend_.upload_path = options.base_path;
  options.routes = {telemetry::liveness_route(),
                    readiness_.route(),
                    metrics_.route(public_metrics_),
                    web::console_route(),
                    web::openapi_route(),
                    admin::api_route(actors_, backend_, log_audit_record)};
  options.observe = [this](const http::request_record& record) { requests_.record_http(record); };
  return options;
}

}  // namespace berth::server
