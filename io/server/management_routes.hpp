#pragma once

#include "config/settings.hpp"
#include "io/admin/api/route.hpp"
#include "io/server/stores.hpp"
#include "io/telemetry/health.hpp"
#include "io/telemetry/metrics.hpp"
#include "persistence/metadata/catalog.hpp"

namespace berth::server {

/// What a server offers besides uploads: the API, the console, metrics and health checks. It and
/// its arguments outlive the HTTP server's requests and the node's blocking work.
class management_routes {
 public:
  management_routes(const settings& chosen, const environment& env, const node& actors,
                    const stores& data, credential_checker& credentials,
                    const telemetry::probe_log& probes,
                    const std::vector<boost::asio::io_context*>& loops);

  /// Adds the routes and the request log.
  http::options mounted_on(http::options options);
  void watch(const http::server& server) { metrics_.watch(server); }
  telemetry::request_log& actor_requests() { return requests_; }
  void drain() { readiness_.begin_draining(); }

 private:
  const node& actors_;
  bool public_metrics_;
  catalog catalog_;
  admin::backend backend_;
  telemetry::request_log requests_;
  /// Monitoring has connections of its own, so that busy neighbours do not look like an outage.
  std::unique_ptr<sql::database> monitored_;
  telemetry::store_health stores_;
  telemetry::loop_monitor loops_;
  telemetry::scraper_access scrapers_;
  telemetry::metrics metrics_;
  telemetry::readiness readiness_;
};

}  // namespace berth::server
