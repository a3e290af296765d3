#include "io/telemetry/store_health.hpp"

#include <boost/asio/post.hpp>

#include "actors/environment.hpp"
#include "persistence/content/record.hpp"
#include "persistence/metadata/catalog.hpp"
#include "persistence/metadata/outbox.hpp"
#include "persistence/metadata/sql_store.hpp"

namespace berth::telemetry {
namespace {

/// An answer is reused, since anyone may ask and must not be able to overload the stores.
constexpr query_times for_reads{.reuse = duration{250}};
/// A write may have to wait for a lock, behind a neighbour's slow commit or removal.
constexpr query_times for_writes{
    .wait = duration{250}, .reuse = duration{250}, .patience = std::chrono::seconds{5}};

/// Eight queries outlast the default `s3-timeout`. The database's queries do not overlap, since
/// they would take each other's connections.
constexpr query_times overlapping(query_times times) {
  times.max_running = 8;
  return times;
}

constexpr const char* silent_database = "The database does not answer.";
constexpr const char* silent_storage = "The storage does not answer.";

void measure_database(exposition& out, sql::database& database) {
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

void measure_storage(exposition& out, content_store& content, const std::string& store_id) {
  expect_store_id(content.store_id(), store_id);
  if (const auto room = content.room())
    out.add("berth_storage_room_bytes", "Free space, less what admission keeps free.", *room);
}

}  // namespace

store_health::store_health(monitoring_threads threads, const environment& env, sql::database& reads,
                           sql::database& writes)
    : loop_(threads.loop),
      store_id_(env.metadata.store_id()),
      database_answers_(threads, for_reads, silent_database,
                        [this, &reads](exposition& /*out*/) {
                          expect_store_id(make_sql_store(reads)->store_id(), store_id_);
                        }),
      database_series_(threads, for_reads, silent_database,
                       [&reads](exposition& out) { measure_database(out, reads); }),
      database_takes_writes_(threads, for_writes, silent_database,
                             [&writes](exposition& /*out*/) {
                               writes.write([](sql::connection& link) { link.now(); });
                             }),
      storage_series_(
          threads, overlapping(for_reads), silent_storage,
          [this, &env](exposition& out) { measure_storage(out, env.content, store_id_); }),
      storage_takes_writes_(threads, overlapping(for_writes), silent_storage,
                            [&env](exposition& /*out*/) { env.content.expect_writable(); }) {}

void store_health::ask(store_query& database, receiver then) {
  boost::asio::post(loop_, [this, &database, then = std::move(then)] {
    struct progress {
      store_findings found;
      int missing = 4;
    };
    const auto shared = std::make_shared<progress>();
    const auto into = [&](result<series_list>& finding) {
      return [shared, then, &finding](const result<series_list>& outcome) {
        // An error stays, and the check of writes does not replace the series.
        if (finding && (!outcome || finding->empty())) finding = outcome;
        if (--shared->missing == 0) then(shared->found);
      };
    };
    database.ask(into(shared->found.database));
    database_takes_writes_.ask(into(shared->found.database));
    storage_series_.ask(into(shared->found.storage));
    storage_takes_writes_.ask(into(shared->found.storage));
  });
}

}  // namespace berth::telemetry
