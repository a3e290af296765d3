#include "persistence/metadata/outbox.hpp"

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

outbox_event only_event(const outbox& box, duration lease = long_lease) {
  const std::vector<outbox_event> events = box.claim(10, lease);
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
    CHECK(box.claim(10, long_lease).empty());
    box.finish({&event, 1});
    box.finish({&event, 1});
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
  box.postpone({&first, 1});
  CHECK(only_event(box).attempts == 3);
}

TEST_CASE("a postponed event backs off, and holds up no other upload") {
  const store_fixture on(each_backend(), with_events());
  const outbox box(*on.database);
  REQUIRE(on.outcomes({creation_of("a", 9), termination_of("a")}) == "ok ok");
  sql::execute(*on.database, {"UPDATE berth_outbox SET attempts = 40, happened_at = happened_at - "
                              "5000 WHERE position = 1"});
  const outbox_event failed = only_event(box);
  box.postpone({&failed, 1});
  const std::int64_t delay_ms =
      on.number("SELECT due_at - happened_at FROM berth_outbox WHERE position = 2");
  CHECK(delay_ms >= 300'000);
  CHECK(delay_ms < long_lease.count());
  REQUIRE(on.apply(creation_of("b", 9)));
  CHECK(only_event(box).row->id.text() == "b");
  CHECK(box.backlog().age >= duration{5000});
}

TEST_CASE("progress events do not pile up") {
  const store_fixture on(each_backend(), {.events = {event_kind::received}});
  const outbox box(*on.database);
  REQUIRE(on.outcomes({creation_of("a", 99), advance_of("a", 1)}) == "ok ok");
  const outbox_event on_its_way = only_event(box);
  for (std::uint64_t offset = 2; offset <= 20; offset += 2)
    on.outcomes({advance_of("a", offset), advance_of("a", offset + 1)});
  CHECK(box.backlog().depth == 2);
  box.finish({&on_its_way, 1});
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
      const std::vector<outbox_event> events = box.claim(3, long_lease);
      if (i < 10) on.outcomes({termination_of(id)});
      for (const std::lock_guard lock(mutex); const outbox_event& event : events)
        delivered[event.row->id].push_back(event.kind);
      box.finish(events);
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
  CHECK(box.claim(1, long_lease, [&](const error& damage) { named = damage.detail; }).empty());
  CHECK(named == "upload a");
  CHECK(only_event(box).row->id == id_named("b"));
  CHECK(box.backlog().depth == 2);
}

}  // namespace berth::testing
