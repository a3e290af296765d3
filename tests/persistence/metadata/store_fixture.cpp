#include "store_fixture.hpp"

#include <future>

#include "persistence/metadata/accounts.hpp"
#include "persistence/metadata/values.hpp"

namespace berth::testing {
namespace {

const char* note_on(backend kind) {
  if (kind == backend::simulated) return "on the simulated database";
  return kind == backend::sqlite ? "on SQLite" : "on PostgreSQL";
}

}  // namespace

backend each_backend() {
  return GENERATE(backend::sqlite, backend::postgres, backend::simulated);
}

backend each_real_backend() {
  return GENERATE(backend::sqlite, backend::postgres);
}

upload_id id_named(const std::string& text) {
  return upload_id::parse(text).value();
}

change creation_of(const std::string& id, std::optional<std::uint64_t> length,
                   const row_edit& edit) {
  return {.id = id_named(id), .creates = true, .rule = [=](upload& row, timestamp now) {
            row.tenant = "acme";
            row.length = length;
            rules::create(row, now, {});
            if (edit) edit(row);
          }};
}

change edit_of(const std::string& id, const row_edit& edit) {
  return {.id = id_named(id), .rule = [=](upload& row, timestamp) { edit(row); }};
}

change advance_of(const std::string& id, std::uint64_t offset) {
  return {.id = id_named(id), .rule = [=](upload& row, timestamp now) {
            rules::advance(row, now, {}, row.token, {.offset = offset});
          }};
}

change termination_of(const std::string& id) {
  return {.id = id_named(id),
          .rule = [](upload& row, timestamp now) { rules::terminate(row, now, {}); }};
}

change purge_of(const std::string& id) {
  return {.id = id_named(id), .rule = [](upload& row, timestamp now) {
            rules::finish_cleanup(row, now, {}, row.token);
          }};
}

void run_together(int threads, const std::function<void(int)>& work) {
  std::vector<std::future<void>> running;
  running.reserve(threads);
  for (int i = 0; i < threads; ++i) running.push_back(std::async(std::launch::async, work, i));
  for (std::future<void>& each : running) each.get();
}

std::optional<errc> failure_of(const std::function<void()>& work) {
  const result<> outcome = catch_failure(work);
  return outcome ? std::nullopt : std::optional(outcome.error().code);
}

store_fixture::store_fixture(backend kind, const fixture_options& options,
                             const sql::options& opening)
    : backend_note_(Catch::MessageBuilder("INFO", CATCH_INTERNAL_LINEINFO, Catch::ResultWas::Info)
                    << note_on(kind)) {
  if (kind == backend::simulated) {
    simulated_ = std::make_unique<simulated_database>();
    simulated_->now = [] { return timestamp{std::chrono::days{20'000}}; };
    database = simulated_->connect();
  } else {
    location = kind == backend::sqlite ? (directory_.path() / "berth.db").string()
                                       : postgres_server::shared().fresh_url();
    database = sql::open(location, opening);
    sql::migrate(*database);
  }
  outbox(*database).subscribe(options.events);
  store = make_sql_store(*database, {.quotas = options.quotas});
}

result<snapshot> store_fixture::apply(const change& one, std::optional<std::uint64_t> room) const {
  return store->apply({&one, 1}, room).at(0);
}

std::string store_fixture::outcomes(const std::vector<change>& changes,
                                    std::optional<std::uint64_t> room) const {
  std::string names;
  for (const result<snapshot>& each : store->apply(changes, room))
    names.append(names.empty() ? "" : " ").append(each ? "ok" : name_of(each.error().code));
  return names;
}

usage store_fixture::used(const std::string& tenant) const {
  return accounts(*database).tenant(tenant).used;
}

std::int64_t store_fixture::number(std::string_view query) const {
  return sql::to_integer(sql::select(*database, {query}).at(0).at(0));
}

}  // namespace berth::testing

// Shows what the store said, where a test did not expect it to throw.
CATCH_TRANSLATE_EXCEPTION(const berth::failure& thrown) {
  return describe(thrown.cause());
}
