#pragma once

#include <atomic>

#include "io/http/route.hpp"
#include "io/telemetry/loop_monitor.hpp"
#include "io/telemetry/probe_log.hpp"
#include "io/telemetry/request_log.hpp"
#include "io/telemetry/scraper_access.hpp"
#include "io/telemetry/store_health.hpp"

namespace berth::http {
class server;
}  // namespace berth::http

namespace berth::telemetry {

/// `/metrics`, in Prometheus's text format. No series names a tenant or an upload, and the cost of
/// a scrape does not grow with the number of stored uploads.
class metrics {
 public:
  metrics(store_health& stores, const loop_monitor& loops, const probe_log& probes,
          const request_log& requests);

  /// If `access` is null, anyone may scrape.
  http::route route(scraper_access* access);
  /// The server outlives the last scrape.
  void watch(const http::server& server) { server_ = &server; }

 private:
  void answer(scraper_access* access, const caller& from, const http::responder& respond);
  http::response scrape(const store_findings& found) const;

  store_health& stores_;
  const loop_monitor& loops_;
  const probe_log& probes_;
  const request_log& requests_;
  timestamp started_at_;
  std::atomic<const http::server*> server_ = nullptr;
};

}  // namespace berth::telemetry
