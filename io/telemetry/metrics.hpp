#pragma once

#include <atomic>

#include "io/telemetry/probe_log.hpp"
#include "io/telemetry/request_log.hpp"
#include "io/telemetry/shared_answer.hpp"

namespace berth {
struct environment;
namespace sql {
class database;
}
namespace http {
class server;
}
}  // namespace berth

namespace berth::telemetry {

/// `/metrics`, in Prometheus's text format. No series names a tenant or an upload, and the cost of
/// a scrape does not grow with the number of stored uploads.
class metrics {
 public:
  metrics(const node& actors, const environment& env, sql::database& database,
          const probe_log& probes, const request_log& requests);

  /// Unless it is `open_to_all`, a scrape needs an administrator's credential.
  http::route route(bool open_to_all);
  /// The server outlives the last scrape.
  void watch(const http::server& server) { server_ = &server; }

 private:
  http::response scrape() const;

  const node& actors_;
  const environment& env_;
  sql::database& database_;
  const probe_log& probes_;
  const request_log& requests_;
  timestamp started_at_;
  std::atomic<const http::server*> server_ = nullptr;
  shared_answer answer_;
};

}  // namespace berth::telemetry
