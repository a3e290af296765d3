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

/// Three queries may run at once. With SQLite, the three connections are a writer and two readers.
std::unique_ptr<sql::database> open_for_monitoring(const settings& chosen) {
  return sql::open(database_location(chosen),
                   {.mode = is_embedded(chosen) ? sql::opening::read_only : sql::opening::existing,
                    .connections = 3,
                    .timeout = chosen.database_timeout});
}

}  // namespace

management_routes::management_routes(const settings& chosen, const environment& env,
                                     const node& actors, const stores& data,
                                     credential_checker& credentials,
                                     const telemetry::probe_log& probes,
                                     const std::vector<boost::asio::io_context*>& loops)
    : actors_(actors),
      public_metrics_(chosen.metrics_public),
      catalog_(*data.database),
      backend_{env.metadata, catalog_, data.people, credentials},
      monitored_(open_for_monitoring(chosen)),
      // SQLite has only one writer, so the check of writes shares it with the uploads.
      stores_({*loops.front(), env.blocking}, env, *monitored_,
              is_embedded(chosen) ? *data.database : *monitored_),
      loops_(loops),
      scrapers_(*loops.front(), actors, credentials),
      metrics_(stores_, loops_, probes, requests_),
      readiness_(stores_) {}

http::options management_routes::mounted_on(http::options options) {
  backend_.upload_path = options.base_path;
  options.routes = {telemetry::liveness_route(),
                    readiness_.route(),
                    metrics_.route(public_metrics_ ? nullptr : &scrapers_),
                    web::console_route(),
                    web::openapi_route(),
                    admin::api_route(actors_, backend_, log_audit_record)};
  options.observe = [this](const http::request_record& record) { requests_.record_http(record); };
  return options;
}

}  // namespace berth::server
