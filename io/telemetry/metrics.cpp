#include "io/telemetry/metrics.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <sstream>

#include "actors/node.hpp"
#include "actors/runtime/call.hpp"
#include "io/http/problem.hpp"
#include "io/http/server.hpp"
#include "io/telemetry/logging.hpp"
#include "messages/authorization.hpp"
#include "persistence/metadata/catalog.hpp"
#include "persistence/metadata/outbox.hpp"

namespace berth::telemetry {
namespace {

/// The series of one scrape.
class exposition {
 public:
  void add(std::vector<prometheus::MetricFamily> families) {
    std::ranges::move(families, std::back_inserter(families_));
  }

  /// A name that ends in `_total` is a counter. Series of one name follow each other.
  template <class Number>
  void add(const std::string& name, const char* help, Number value,
           std::vector<prometheus::ClientMetric::Label> labels = {}) {
    using prometheus::MetricType;
    if (families_.empty() || families_.back().name != name)
      families_.push_back(
          {name, help, name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge});
    prometheus::ClientMetric& series = families_.back().metric.emplace_back();
    series.label = std::move(labels);
    series.counter.value = series.gauge.value = static_cast<double>(value);
  }

  std::string text() const {
    std::ostringstream out;
    prometheus::TextSerializer().Serialize(out, families_);
    return std::move(out).str();
  }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

double in_seconds(duration span) {
  return std::chrono::duration<double>(span).count();
}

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

void expose_database(exposition& out, sql::database& database) {
  upload_counts counts = catalog(database).counts();
  const outbox_backlog backlog = outbox(database).backlog();
  for (unsigned i = 0; i <= static_cast<unsigned>(upload_state::lost); ++i) {
    const auto state = static_cast<upload_state>(i);
    out.add("berth_uploads", "Uploads in each state.", counts.by_state[state],
            {{"state", std::string(name_of(state))}});
  }
  out.add("berth_used_bytes", "Bytes stored or reserved by all tenants.", counts.used.bytes);
  out.add("berth_pending_bytes", "Bytes reserved and not yet written.", counts.used.pending_bytes);
  out.add("berth_recovery_queue_depth", "Uploads in the recovery queue.", counts.queued);
  out.add("berth_recovery_queue_parked", "Those that wait for an operator.", counts.parked);
  out.add("berth_recovery_queue_age_seconds", "Age of the oldest entry.",
          in_seconds(counts.queue_age));
  out.add("berth_outbox_depth", "Events that are not yet delivered.", backlog.depth);
  out.add("berth_outbox_age_seconds", "Age of the oldest such event.", in_seconds(backlog.age));
}

void expose_storage(exposition& out, const environment& env) {
  if (env.content.store_id().empty()) fail(errc::wrong_store, "The storage has no id.");
  if (const auto room = env.content.room())
    out.add("berth_storage_room_bytes", "Free space, less what admission keeps free.", *room);
}

}  // namespace

metrics::metrics(const node& actors, const environment& env, sql::database& database,
                 const probe_log& probes, const request_log& requests)
    : actors_(actors),
      env_(env),
      database_(database),
      probes_(probes),
      requests_(requests),
      started_at_(env.now()),
      answer_(actors, duration::zero(), [this] { return scrape(); }) {}

http::response metrics::scrape() const {
  exposition out;
  out.add(requests_.collect());
  expose_probes(out, probes_);
  if (const http::server* server = server_) expose_traffic(out, *server, requests_);
  // If a store fails, the scrape leaves out that store's series and still has the others.
  const bool database_up =
      static_cast<bool>(catch_failure([&] { expose_database(out, database_); }));
  const bool storage_up = static_cast<bool>(catch_failure([&] { expose_storage(out, env_); }));
  out.add("berth_database_up", "Whether the database answered this scrape.", database_up);
  out.add("berth_storage_up", "Whether the storage answered this scrape.", storage_up);
  out.add("berth_log_lines_dropped_total", "Lines lost to a slow reader.", dropped_log_lines());
  out.add("berth_start_time_seconds", "When this node started, in Unix time.",
          in_seconds(started_at_.time_since_epoch()));
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
          .headers = {{"Cache-Control", "no-store"}},
          .body = out.text()};
}

http::route metrics::route(bool open_to_all) {
  return http::read_only_route("/metrics", [this, open_to_all](const http::request& request,
                                                               const http::responder& respond) {
    if (open_to_all) return answer_.ask(respond);
    call(actors_.admission(), authenticate{request.from},
         [this, respond, from = request.from](const result<principal>& who) {
           const auto allowed =
               catch_failure([&] { expect_may(who.value(), action::administer, from); });
           if (!allowed) return respond(http::problem(allowed.error()));
           answer_.ask(respond);
         });
  });
}

}  // namespace berth::telemetry
