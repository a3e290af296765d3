#include "io/telemetry/metrics.hpp"

#include <prometheus/text_serializer.h>

#include "base/time.hpp"
#include "io/http/problem.hpp"
#include "io/http/server.hpp"
#include "io/telemetry/logging.hpp"

namespace berth::telemetry {
namespace {

void expose_probes(exposition& out, const probe_log& probes) {
  for (std::size_t i = 0; i < probe_count; ++i) {
    const auto what = static_cast<probe>(i);
    out.add("berth_events_total", "What this node's actors did or met.", probes.count(what),
            {{"event", std::string(name_of(what))}});
  }
}

void expose_traffic(exposition& out, const http::server& server, const request_log& log) {
  out.add("berth_received_bytes_total", "Bytes of request bodies and of actors' appends.",
          server.bytes_received() + log.actor_bytes_received());
  out.add("berth_sent_bytes_total", "Bytes of downloads and of actors' reads.",
          server.bytes_sent() + log.actor_bytes_sent());
  out.add("berth_http_connections", "Open HTTP connections.", server.open_connections());
}

}  // namespace

metrics::metrics(store_health& stores, const loop_monitor& loops, const probe_log& probes,
                 const request_log& requests)
    : stores_(stores),
      loops_(loops),
      probes_(probes),
      requests_(requests),
      started_at_(system_time()) {}

http::response metrics::scrape(const store_findings& found) const {
  exposition out;
  out.add(requests_.collect());
  out.add(loops_.collect());
  expose_probes(out, probes_);
  if (const http::server* server = server_) expose_traffic(out, *server, requests_);
  // If a store fails, the scrape leaves out that store's series and still has the others.
  if (found.database) out.add(found.database.value());
  if (found.storage) out.add(found.storage.value());
  out.add("berth_database_up", "Whether the database answers, and takes writes.",
          static_cast<bool>(found.database));
  out.add("berth_storage_up", "Whether the storage answers, and takes writes.",
          static_cast<bool>(found.storage));
  out.add("berth_log_lines_dropped_total", "Lines lost to a slow reader.", dropped_log_lines());
  out.add("berth_start_time_seconds", "When this node started, in Unix time.",
          in_seconds(started_at_.time_since_epoch()));
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
          .headers = {{"Cache-Control", "no-store"}},
          .body = prometheus::TextSerializer().Serialize(out.families)};
}

/// Checks the credential and asks the stores at the same time, so that their waits do not add up.
void metrics::answer(scraper_access* access, const caller& from, const http::responder& respond) {
  struct progress {
    result<> allowed = done{};
    store_findings found;
    int missing = 0;
  };
  const auto shared = std::make_shared<progress>();
  shared->missing = access == nullptr ? 1 : 2;
  const auto into = [&]<class Part>(Part& part) {
    return [this, shared, respond, &part](const Part& outcome) {
      part = outcome;
      if (--shared->missing > 0) return;
      respond(shared->allowed ? scrape(shared->found) : http::problem(shared->allowed.error()));
    };
  };
  if (access != nullptr) access->admit(from, into(shared->allowed));
  stores_.measure(into(shared->found));
}

http::route metrics::route(scraper_access* access) {
  return http::read_only_route(
      "/metrics", [this, access](const http::request& request, const http::responder& respond) {
        answer(access, request.from, respond);
      });
}

}  // namespace berth::telemetry
