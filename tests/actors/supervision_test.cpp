#include <utility>

#include "actor_fixture.hpp"

namespace berth::testing {

TEST_CASE_METHOD(actor_fixture, "The crash of any actor at any step leaves no request hanging") {
  limits.tick = seconds{5};
  limits.times.idle = limits.times.unstarted = std::chrono::hours{1};
  hooks.check = [](simulated_node&, const upload&, const std::string&) {};
  const std::size_t offices = server().actors().size();
  // The place after the last actor_slot stands for the session.
  for (std::size_t place = 0; place <= offices; ++place) {
    for (std::uint64_t moment = place % 7; moment < 56; moment += 7) {
      const upload_id id = create(5);
      const opened lease = acquire(id).value();
      const named_actor victim = place < offices ? server().actors().at(place)
                                                 : named_actor{"session", lease.writer.address()};
      CAPTURE(victim.name, moment);
      const auto appended = send(lease.writer, append_bytes{lease.row->token, bytes::of("hello")});
      const auto released = send(lease.writer, release_writer{.token = lease.row->token});
      const auto inspected = send(inspect_upload{.from = acme, .id = id});
      for (std::uint64_t steps = 0; steps < moment; ++steps) scheduler.step();
      victim.kill();
      run_until([&] { return *appended && *released && *inspected; });

      const snapshot found = head(id).value();
      if (!is_complete(*found)) CHECK(patch(id, std::string("hello").substr(found->offset)));
      CHECK(fetch(id).value() == "hello");
    }
  }
  CHECK(noted[probe::actor_crashed] >= static_cast<int>(offices) * 8);
}

TEST_CASE_METHOD(actor_fixture, "A session that crashes while finishing is escalated at once") {
  named_actor session;
  hooks.check = [&](simulated_node&, const upload&, const std::string&) {
    std::exchange(session, {}).kill();
    scheduler.settle();
  };
  const upload_id id = create(5);
  const opened lease = acquire(id).value();
  session.address = lease.writer.address();
  const timestamp start = scheduler.now();
  CHECK(append(lease, "hello"));
  CHECK(outcome_of(release(lease)) == "unavailable");
  CHECK(row(id).state == upload_state::ready);
  CHECK(scheduler.now() == start);
}

TEST_CASE_METHOD(actor_fixture, "An idle session leaves memory") {
  server();
  const std::size_t at_rest = scheduler.system().registry().running();
  CHECK(patch(create(10), "012"));
  CHECK(scheduler.system().registry().running() == at_rest + 1);
  scheduler.run_for(limits.session_idle + limits.tick);
  CHECK(scheduler.system().registry().running() == at_rest);
}

TEST_CASE_METHOD(actor_fixture,
                 "A drain commits what writers have delivered, and refuses new work") {
  const upload_id id = create(10);
  const opened lease = acquire(id).value();
  CHECK(append(lease, "01234"));
  std::optional<std::uint64_t> offset_when_drained;
  server().running().drain([&] { offset_when_drained = row(id).offset; });
  run_until([&] { return offset_when_drained.has_value(); });
  CHECK(offset_when_drained == 5U);
  CHECK(outcome_of(append(lease, "5")) == "draining");
  CHECK(outcome_of(ask(create_upload{.from = acme, .length = 1})) == "draining");
  cut_power(unsynced_work::dropped);
  CHECK(patch(id, "56789"));
  CHECK(noted[probe::sealed] == 0);
}

TEST_CASE_METHOD(actor_fixture, "A drain waits for an upload that is being published") {
  const upload_id id = create(5);
  std::optional<upload_state> state_when_drained;
  on_next(disk_call::rename, disk_fate::succeeds, [&] {
    server().running().drain([&] { state_when_drained = row(id).state; });
    scheduler.settle();
  });
  (void)patch(id, "hello");
  CHECK(state_when_drained == upload_state::ready);
}

TEST_CASE_METHOD(actor_fixture,
                 "Events arrive in order once the receiver is back, across a crash") {
  bool is_down = true;
  std::vector<event_kind> arrived;
  const std::vector wanted{event_kind::created, event_kind::finished, event_kind::terminated};
  outbox(*sound_database).subscribe(wanted);
  hooks.deliver = [&](simulated_node&, const outbox_event& event) {
    if (is_down) fail(errc::unavailable, "The receiver is down.");
    arrived.push_back(event.kind);
    return receipt::noted;
  };
  const upload_id id = create(5);
  CHECK(patch(id, "hello"));
  CHECK(cancel(id));
  run_until([&] { return noted[probe::event_postponed] > 1; });
  server().crash();
  is_down = false;
  server();
  run_until([&] { return arrived.size() == 3; });
  CHECK(arrived == wanted);
}

TEST_CASE_METHOD(actor_fixture, "C14: a commit that makes no event costs no further transaction") {
  outbox(*sound_database).subscribe(std::array{event_kind::terminated});
  hooks.deliver = [](simulated_node&, const outbox_event&) { return receipt::noted; };
  int commits = 0;
  database.on_commit = [&] { ++commits; };
  const upload_id id = create(5);
  const timestamp later = scheduler.now() + limits.tick * 3;
  run_until([&] { return scheduler.now() >= later; });
  CHECK(commits == 1);
  CHECK(cancel(id));
  run_until([&] { return noted[probe::event_delivered] == 1; });
  database.on_commit = {};
}

}  // namespace berth::testing
