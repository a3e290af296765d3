#include "persistence/metadata/outbox.hpp"

#include <array>
#include <mutex>
#include <set>

#include "persistence/metadata/values.hpp"
#include "store_fixture.hpp"

namespace berth::testing {
namespace {

constexpr duration long_lease = std::chrono::hours{1};

fixture_options with_events() {
  return {.events = {event_kind::created, event_kind::received, event_kind::terminated}};
}

/// Up to `limit` events from each queue of the tenant `acme`.
std::vector<outbox_event> claim(const outbox& box, std::size_t limit, duration lease,
                                const std::function<void(const error&)>& on_damage = {}) {
  auto claimed = box.exchange(
      {.claims = {{event_queue::first_tries, "acme", limit}, {event_queue::retries, "acme", limit}},
       .lease = lease},
      on_damage);
  claimed[0].insert(claimed[0].end(), claimed[1].begin(), claimed[1].end());
  return claimed[0];
}

std::string ids_of(const outbox& box, const event_claim& wanted) {
  const auto claimed = box.exchange({.claims = {wanted}, .lease = long_lease});
  std::string ids;
  for (const outbox_event& event : claimed.at(0)) ids += event.row->id.text();
  return ids;
}

/// The name of a tenant with no due event is followed by `-`.
std::string tenants_of(const outbox& box, event_queue queue, const std::string& after = "",
                       std::size_t limit = 10) {
  std::string names;
  for (const waiting_tenant& each : box.waiting_tenants(queue, after, limit))
    names += each.name + (each.newest ? "" : "-");
  return names;
}

change creation_by(const std::string& tenant, const std::string& id) {
  return creation_of(id, 9, [tenant](upload& row) { row.tenant = tenant; });
}

/// Records what statements cost: SQLite's plans, or how many index entries PostgreSQL reads.
class cost_recorder final : public sql::database, sql::connection {
 public:
  explicit cost_recorder(sql::database& real) : real_(real) {}
  void read(const std::function<void(sql::connection&)>& work) override { write(work); }
  timestamp now() override { return link_->now(); }

  void write(const std::function<void(sql::connection&)>& work) override {
    real_.write([&](sql::connection& link) {
      link_ = &link;
      const std::int64_t before = count_entries();
      work(*this);
      entries_read += count_entries() - before;
    });
  }

  std::vector<sql::rows> run_all(std::span<const sql::statement> statements) override {
    for (const sql::statement& one : statements) {
      if (link_->is_postgres()) break;
      const std::string explain = "EXPLAIN QUERY PLAN " + std::string(one.text);
      for (const sql::row& step : link_->run({explain, one.parameters}))
        plans += sql::to_text(step.at(3)) + "\n";
    }
    return link_->run_all(statements);
  }

  std::string plans;
  std::int64_t entries_read = 0;

 private:
  std::int64_t count_entries() const {
    if (!link_->is_postgres()) return 0;
    const sql::rows sum =
        link_->run({"SELECT CAST(SUM(pg_stat_get_xact_tuples_returned(oid)) AS BIGINT) "
                    "FROM pg_class WHERE relname LIKE 'berth_outbox%'"});
    return sql::to_integer(sum.at(0).at(0));
  }

  sql::database& real_;
  sql::connection* link_ = nullptr;
};

outbox_event only_event(const outbox& box, duration lease = long_lease) {
  const std::vector<outbox_event> events = claim(box, 10, lease);
  REQUIRE(events.size() == 1);
  return events.front();
}

}  // namespace

TEST_CASE("only the chosen kinds of event are written") {
  const store_fixture on(each_backend(), {.events = {event_kind::terminated}});
  REQUIRE(on.outcomes({creation_of("a", 9), advance_of("a", 1), termination_of("a")}) ==
          "ok ok ok");
  CHECK(outbox(*on.database).backlog().depth == 1);
  CHECK(only_event(outbox(*on.database)).kind == event_kind::terminated);
}

TEST_CASE("an upload's events come one at a time and in order, and outlive its row") {
  const store_fixture on(each_backend(), with_events());
  const outbox box(*on.database);
  const change named = creation_of("a", 9, [](upload& row) { row.metadata.set("filename", "x"); });
  REQUIRE(on.outcomes({named, advance_of("a", 4), termination_of("a"), purge_of("a")}) ==
          "ok ok ok ok");
  on.store->forget(std::vector{id_named("a")});

  std::set<std::string> ids;
  for (const event_kind kind : with_events().events) {
    const outbox_event event = only_event(box);
    CHECK(event.kind == kind);
    CHECK(event.attempts == 1);
    CHECK(event.row->offset == (kind == event_kind::created ? 0 : 4));
    CHECK(event.row->metadata.get("filename") == "x");
    CHECK(ids.insert(event.id).second);
    CHECK(claim(box, 10, long_lease).empty());
    box.exchange({.delivered = {event}});
    box.exchange({.delivered = {event}});
  }
  CHECK(box.backlog().depth == 0);
}

TEST_CASE("an event whose lease has lapsed is claimed again, with the same id") {
  const store_fixture on(each_backend(), with_events());
  const outbox box(*on.database);
  REQUIRE(on.apply(creation_of("a", 9)));
  const outbox_event first = only_event(box, duration{-1});
  const outbox_event second = only_event(box, duration{-1});
  CHECK(second.id == first.id);
  box.exchange({.failed = {first}});
  CHECK(only_event(box).attempts == 3);
}

TEST_CASE("a postponed event backs off, and holds up no other upload") {
  const store_fixture on(each_backend(), with_events());
  const outbox box(*on.database);
  REQUIRE(on.outcomes({creation_of("a", 9), termination_of("a")}) == "ok ok");
  sql::execute(*on.database, {"UPDATE berth_outbox SET attempts = 40, happened_at = happened_at - "
                              "5000 WHERE position = 1"});
  const outbox_event failed = only_event(box);
  box.exchange({.failed = {failed}});
  const std::int64_t delay_ms =
      on.number("SELECT due_at - happened_at FROM berth_outbox WHERE position = 1");
  CHECK(delay_ms >= 300'000);
  CHECK(delay_ms < long_lease.count());
  REQUIRE(on.apply(creation_of("b", 9)));
  CHECK(only_event(box).row->id.text() == "b");
  CHECK(box.backlog().age >= duration{5000});
}

TEST_CASE("C14: first tries and retries wait in separate queues for each tenant") {
  const store_fixture on(each_backend(), with_events());
  const outbox box(*on.database);
  REQUIRE(on.apply(creation_by("acme", "a")));
  only_event(box, duration{-1});
  REQUIRE(on.outcomes({creation_by("acme", "b"), creation_by("other", "c")}) == "ok ok");
  CHECK(ids_of(box, {event_queue::first_tries, "other", 9}) == "c");
  CHECK(ids_of(box, {event_queue::first_tries, "acme", 9}) == "b");
  CHECK(tenants_of(box, event_queue::first_tries).empty());
  CHECK(tenants_of(box, event_queue::retries) == "acmeother-");
  CHECK(ids_of(box, {event_queue::retries, "acme", 9}) == "a");
}

TEST_CASE("C14: the list of waiting tenants goes on after a name, and wraps around") {
  const store_fixture on(each_backend(), with_events());
  const outbox box(*on.database);
  for (const std::string name : {"c", "a", "B", "d"})
    REQUIRE(on.outcomes({creation_by(name, name + "1"), creation_by(name, name + "2")}) == "ok ok");
  CHECK(tenants_of(box, event_queue::first_tries) == "Bacd");
  CHECK(tenants_of(box, event_queue::first_tries, "a") == "cdBa");
  CHECK(tenants_of(box, event_queue::first_tries, "a", 3) == "cdB");
  CHECK(tenants_of(box, event_queue::first_tries, "a", 1) == "c");
}

TEST_CASE("a claim takes the oldest events, or else the newest after a time") {
  const store_fixture on(each_backend(), with_events());
  const outbox box(*on.database);
  for (std::int64_t time = 1; time <= 5; ++time) {
    REQUIRE(on.apply(creation_of(std::to_string(time), 9)));
    sql::execute(*on.database, {"UPDATE berth_outbox SET due_at = $1 WHERE id = $2",
                                {time, std::to_string(time)}});
  }
  CHECK(ids_of(box, {event_queue::first_tries, "acme", 1, timestamp{duration{3}}}) == "5");
  CHECK(ids_of(box, {event_queue::first_tries, "acme", 9, timestamp{duration{3}}}) == "4");
  CHECK(ids_of(box, {event_queue::first_tries, "acme", 2}) == "12");
}

TEST_CASE("the transaction that records a delivery can claim the upload's next event") {
  const store_fixture on(each_backend(), with_events());
  const outbox box(*on.database);
  REQUIRE(on.apply(creation_of("a", 9)));
  const outbox_event first = only_event(box);
  REQUIRE(on.outcomes({advance_of("a", 1), termination_of("a")}) == "ok ok");
  CHECK(tenants_of(box, event_queue::first_tries).empty());
  const auto claimed = box.exchange({.delivered = {first},
                                     .claims = {{event_queue::first_tries, "acme", 9}},
                                     .lease = long_lease});
  REQUIRE(claimed.at(0).size() == 1);
  CHECK(claimed[0][0].kind == event_kind::received);
  CHECK(tenants_of(box, event_queue::first_tries).empty());
}

TEST_CASE("discarding an upload's earliest event makes its next one due") {
  const store_fixture on(each_backend(), with_events());
  const outbox box(*on.database);
  REQUIRE(on.outcomes({creation_of("a", 9), termination_of("a")}) == "ok ok");
  CHECK(box.unsubscribe(std::array{event_kind::created}) == 1);
  CHECK(only_event(box).kind == event_kind::terminated);
}

TEST_CASE("C14: looking for events and claiming them reads little of a large backlog") {
  const backend kind = each_real_backend();
  const store_fixture on(kind, with_events());
  cost_recorder costs(*on.database);
  const outbox box(costs);
  const auto look_and_claim = [&] {
    for (const event_queue queue : {event_queue::first_tries, event_queue::retries})
      box.waiting_tenants(queue, "acme", 10);
    std::vector<outbox_event> events = claim(box, 2, long_lease);
    ids_of(box, {event_queue::first_tries, "acme", 2, timestamp{}});
    box.exchange({.delivered = events, .failed = events});
    return events.size();
  };
  // PostgreSQL keeps the plans that it makes while the table is empty.
  if (GENERATE(false, true))
    for (int i = 0; i < 10; ++i) look_and_claim();

  std::vector<change> changes;
  for (int i = 0; i < 3000; ++i) {
    changes.push_back(creation_of(std::to_string(i), 9));
    changes.push_back(advance_of(std::to_string(i), 1));
  }
  on.outcomes(changes);
  REQUIRE(claim(outbox(*on.database), 1000, long_lease).size() == 1000);
  REQUIRE(claim(outbox(*on.database), 1000, duration{-1}).size() == 1000);
  // PostgreSQL steps once over the old index entries of the rows that those claims changed.
  look_and_claim();
  costs.entries_read = 0;
  CHECK(look_and_claim() == 4);
  if (kind == backend::postgres) {
    CHECK(costs.entries_read > 0);
    CHECK(costs.entries_read < 200);
    return;
  }
  CHECK_THAT(costs.plans,
             Catch::Contains("berth_outbox_by_due (is_retry=? AND tenant=? AND due_at"));
  for (const char* slow : {"SCAN berth_outbox", "SCAN head", "TEMP B-TREE"})
    CHECK_THAT(costs.plans, !Catch::Contains(slow));
}

TEST_CASE("progress events do not pile up") {
  const store_fixture on(each_backend(), {.events = {event_kind::received}});
  const outbox box(*on.database);
  REQUIRE(on.outcomes({creation_of("a", 99), advance_of("a", 1)}) == "ok ok");
  const outbox_event on_its_way = only_event(box);
  for (std::uint64_t offset = 2; offset <= 20; offset += 2)
    on.outcomes({advance_of("a", offset), advance_of("a", offset + 1)});
  CHECK(box.backlog().depth == 2);
  box.exchange({.delivered = {on_its_way}});
  CHECK(only_event(box).row->offset == 21);
}

TEST_CASE("nodes that share the outbox get each event once, in each upload's order") {
  const store_fixture on(each_real_backend(), with_events());
  std::mutex mutex;
  std::map<upload_id, std::vector<event_kind>> delivered;
  run_together(4, [&](int thread) {
    const outbox box(*on.database);
    for (int i = 0; i < 10 || box.backlog().depth > 0; ++i) {
      const std::string id = std::to_string(i * 4 + thread);
      if (i < 10) on.outcomes({creation_of(id, 9), advance_of(id, 1)});
      const std::vector<outbox_event> events = claim(box, 3, long_lease);
      if (i < 10) on.outcomes({termination_of(id)});
      for (const std::lock_guard lock(mutex); const outbox_event& event : events)
        delivered[event.row->id].push_back(event.kind);
      box.exchange({.delivered = events});
    }
  });
  CHECK(delivered.size() == 40);
  for (const auto& [id, kinds] : delivered) CHECK(kinds == with_events().events);
}

TEST_CASE("a damaged event is put off and named, and holds up no other upload's") {
  const store_fixture on(each_backend(), with_events());
  const outbox box(*on.database);
  REQUIRE(on.apply(creation_of("a", 9)));
  REQUIRE(on.apply(creation_of("b", 9)));
  sql::execute(*on.database,
               {"UPDATE berth_outbox SET progress = '%4', due_at = 0 WHERE id = 'a'"});
  std::string named;
  CHECK(claim(box, 1, long_lease, [&](const error& damage) { named = damage.detail; }).empty());
  CHECK(named == "upload a");
  CHECK(only_event(box).row->id == id_named("b"));
  CHECK(box.backlog().depth == 2);
}

}  // namespace berth::testing
