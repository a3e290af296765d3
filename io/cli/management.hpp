#pragma once

#include "config/settings.hpp"
#include "io/cli/stores.hpp"
#include "io/console/health.hpp"
#include "io/console/metrics.hpp"
#include "io/http/api/service.hpp"
#include "persistence/metadata/catalog.hpp"

namespace berth::cli {

/// What a server offers besides uploads: the API, the console, metrics and health checks. It and
/// its arguments outlive the HTTP server's requests and the node's blocking work.
class management {
 public:
  management(const settings& chosen, const environment& env, const node& actors, const stores& data,
             credential_checker& credentials, const console::probe_log& probes);

  /// Adds the routes and the request log.
  http::options mounted_on(http::options options);
  void watch(const http::server& server) { metrics_.watch(server); }
  console::actor_log& actor_requests() { return actor_requests_; }
  void drain() { readiness_.begin_draining(); }

 private:
  const node& actors_;
  bool public_metrics_;
  catalog catalog_;
  api::backend backend_;
  console::request_log requests_;
  console::actor_log actor_requests_;
  console::metrics metrics_;
  console::readiness readiness_;
};

}  // namespace berth::cli
