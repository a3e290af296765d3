#include "actor_fixture.hpp"

namespace berth::testing {
namespace {

struct sleeping_fixture : actor_fixture {
  sleeping_fixture() {
    limits.times.idle = limits.times.unstarted = std::chrono::hours{1};
    first = create(2, upload_kind::part);
    last = create(2, upload_kind::part);
    whole =
        ask(create_upload{.from = acme, .kind = upload_kind::concatenation, .parts = {first, last}})
            ->row->id;
  }

  void pass(duration time) {
    const timestamp end = scheduler.now() + time;
    run_until([&] { return scheduler.now() >= end; });
  }

  upload_id first;
  upload_id last;
  upload_id whole;
};

}  // namespace

TEST_CASE_METHOD(sleeping_fixture, "C14: a concatenation that waits for its parts causes no work") {
  int commits = 0;
  hooks.change = [&](process_id, const upload_id&) { ++commits; };
  pass(std::chrono::minutes{5});
  CHECK(commits == 0);
  hooks.change = nullptr;
}

TEST_CASE_METHOD(sleeping_fixture,
                 "C14: the last part wakes its concatenation at once, on any node") {
  pass(seconds{1});
  switch_node();
  const bool in_order = GENERATE(true, false);
  REQUIRE(patch(in_order ? first : last, "ab"));
  const timestamp before = scheduler.now();
  REQUIRE(patch(in_order ? last : first, "ab"));
  run_until(whole, upload_state::ready);
  CHECK(scheduler.now() - before < limits.tick);
}

TEST_CASE_METHOD(sleeping_fixture,
                 "C12: a concatenation whose wake-up is lost is found by the sweep") {
  hooks.loses_wake_up = [] { return true; };
  REQUIRE(patch(first, "ab"));
  REQUIRE(patch(last, "cd"));
  run_until(whole, upload_state::ready);
  CHECK(fetch(whole).value() == "abcd");
}

TEST_CASE_METHOD(sleeping_fixture,
                 "a concatenation is rejected when any of its parts is cancelled") {
  const bool is_awaited = GENERATE(true, false);
  REQUIRE(cancel(is_awaited ? last : first));
  if (!is_awaited) CHECK(outcome_of(head(whole)) == "gone");
  run_until(whole, upload_state::rejected);
}

TEST_CASE_METHOD(sleeping_fixture,
                 "a last part that comes just in time leaves the join a full idle time") {
  REQUIRE(patch(first, "ab"));
  for (int minute = 0; minute < 59; ++minute) pass(std::chrono::minutes{1});
  REQUIRE(patch(last, "cd"));
  run_until(whole, upload_state::ready);
  CHECK(row(whole).expires_at == row(last).expires_at);
  CHECK(row(first).expires_at == row(last).expires_at);
}

TEST_CASE_METHOD(actor_fixture, "C14: a concatenation sends its parts' changes a few at a time") {
  limits.times.idle = limits.times.unstarted = std::chrono::hours{1};
  std::vector<upload_id> parts;
  for (int i = 0; i < 100; ++i) {
    parts.push_back(create(1, upload_kind::part));
    REQUIRE(patch(parts.back(), "x"));
  }
  std::size_t in_transaction = 0;
  std::size_t most = 0;
  hooks.change = [&](process_id, const upload_id&) { most = std::max(most, ++in_transaction); };
  database.on_commit = [&] { in_transaction = 0; };
  const auto made =
      ask(create_upload{.from = acme, .kind = upload_kind::concatenation, .parts = parts});
  hooks.change = nullptr;
  database.on_commit = {};
  CHECK(made->row->state == upload_state::ready);
  CHECK(most <= 33);
}

TEST_CASE_METHOD(actor_fixture, "C14: one tenant's stuck cleanup does not delay another's") {
  const upload_id stuck = create(5);
  const timestamp later = scheduler.now() + 2 * limits.tick;
  run_until([&] { return scheduler.now() >= later; });
  const upload_id other = ask(create_upload{.from = {.credential = "other"}, .length = 5})->row->id;
  bool was_stuck = false;
  hooks.disk = [&](simulated_node&, disk_call call, const std::string&) {
    if (call == disk_call::open && has_ended(row(stuck)) && !std::exchange(was_stuck, true)) {
      run_until([&] { return row(other).purged; });
      CHECK_FALSE(row(stuck).purged);
    }
    return disk_fate::succeeds;
  };
  run_until([&] { return was_stuck; });
  hooks.disk = nullptr;
}

TEST_CASE_METHOD(actor_fixture, "a lease is renewed although the wall clock has stepped back") {
  const upload_id id = create(1000);
  const opened lease = acquire(id).value();
  clock_step = -std::chrono::minutes{1};
  for (const timestamp end = scheduler.now() + 3 * limits.times.lease; scheduler.now() < end;) {
    REQUIRE(append(lease, "x"));
    const timestamp next = scheduler.now() + limits.tick;
    run_until([&] { return scheduler.now() >= next; });
    REQUIRE(row(id).lease_until > scheduler.now());
  }
}

}  // namespace berth::testing
