#include <array>

#include "actor_fixture.hpp"
#include "persistence/metadata/outbox.hpp"

namespace berth::testing {

TEST_CASE_METHOD(actor_fixture, "C1: admission checks authorization, then quota, then storage") {
  options.quotas.tenant.bytes = 100;
  outbox(*sound_database).subscribe(std::array{event_kind::created});
  disk.set_capacity(disk.used() + 50);
  const auto denial = [&](const char* credential, std::uint64_t length) {
    return outcome_of(ask(create_upload{.from = {credential}, .length = length}));
  };
  CHECK(denial("", 200) == "unauthenticated");
  CHECK(denial("acme:read", 200) == "forbidden");
  CHECK(denial("acme", 200) == "quota-exceeded");
  CHECK(denial("acme", 80) == "no-space");

  CHECK(row_count() == 0);
  CHECK(content_files().empty());
  CHECK(used() == usage{});
  CHECK(outbox(*sound_database).backlog().depth == 0);
  CHECK(denial("acme", 50) == "ok");
}

TEST_CASE_METHOD(actor_fixture, "C1: another tenant finds no upload, and disturbs no writer") {
  const upload_id id = create(5);
  const opened lease = acquire(id).value();
  const caller other{.credential = "other"};
  CHECK(outcome_of(ask(query_offset{.from = other, .id = id})) == "not-found");
  CHECK(outcome_of(ask(acquire_writer{.from = other, .id = id})) == "not-found");
  CHECK(outcome_of(ask(cancel_upload{.from = other, .id = id})) == "not-found");
  CHECK(outcome_of(ask(inspect_upload{.from = other, .id = id})) == "not-found");
  CHECK(outcome_of(ask(open_download{.from = other, .id = id})) == "not-found");
  CHECK(append(lease, "hello"));
  CHECK(release(lease).value()->state == upload_state::ready);
}

TEST_CASE_METHOD(actor_fixture, "Creations that race on two nodes fill the quota exactly") {
  options.quotas.tenant.bytes = 100;
  const std::array nodes{&switch_node(), &switch_node()};
  std::vector<future_answer<result<opened>>> answers(40);
  for (std::size_t i = 0; i < answers.size(); ++i)
    answers[i] =
        send(nodes.at(i % 2)->running().admission(), create_upload{.from = acme, .length = 10});
  std::map<std::string, int> outcomes;
  for (const auto& each : answers) ++outcomes[outcome_of(await(each))];
  CHECK(outcomes == std::map<std::string, int>{{"ok", 10}, {"quota-exceeded", 30}});
}

TEST_CASE_METHOD(actor_fixture, "A deferred length cannot get round the quota") {
  options.quotas.tenant.bytes = 8;
  const upload_id id = create(std::nullopt);
  CHECK(patch(id, "hello").value()->offset == 5);
  CHECK(outcome_of(patch(id, "world")) == "quota-exceeded");
  CHECK(used().bytes == 5);
}

TEST_CASE_METHOD(actor_fixture, "Space that is promised is not promised again") {
  disk.set_capacity(disk.used() + 100);
  const upload_id first = create(60);
  CHECK(outcome_of(ask(create_upload{.from = acme, .length = 60})) == "no-space");
  CHECK(cancel(first));
  CHECK(ask(create_upload{.from = acme, .length = 60}));
}

TEST_CASE_METHOD(actor_fixture, "C2: the reservation is committed before the staging object") {
  usage at_creation;
  on_next(disk_call::create, disk_fate::succeeds, [&] { at_creation = used(); });
  create(5);
  CHECK(at_creation == usage{.bytes = 5, .open_uploads = 1, .pending_bytes = 5});
}

TEST_CASE_METHOD(actor_fixture, "C2: a staging object that cannot be made is compensated") {
  on_next(disk_call::create, GENERATE(disk_fate::refused, disk_fate::botched));
  CHECK(outcome_of(ask(create_upload{.from = acme, .length = 5})) == "unavailable");
  CHECK(noted[probe::creation_compensated] == 1);
  CHECK(used() == usage{});
  run_until([&] { return content_files().empty(); });
}

TEST_CASE_METHOD(actor_fixture, "C2: compensation spares an upload that another has taken up") {
  upload_id id;
  hooks.change = [&](process_id, const upload_id& changed) { id = changed; };
  on_next(disk_call::create, disk_fate::refused, [&] {
    const auto take_over = [&](upload& held, timestamp now) {
      rules::acquire(held, now, limits.times, true);
    };
    CHECK(metadata->apply(std::array{change{.id = id, .rule = take_over}}, {}).front());
  });
  CHECK(outcome_of(ask(create_upload{.from = acme, .length = 5})) == "unavailable");
  CHECK(patch(id, "hello").value()->state == upload_state::ready);
}

TEST_CASE_METHOD(actor_fixture, "C2: a reservation whose compensation fails is found later") {
  on_next(disk_call::create, disk_fate::botched, [&] { all_commits = database_fate::refused; });
  CHECK(outcome_of(ask(create_upload{.from = acme, .length = 5})) == "unavailable");
  CHECK(noted[probe::compensation_failed] == 1);
  CHECK(used().bytes == 5);
  all_commits = database_fate::succeeds;
  run_until([&] { return used() == usage{} && content_files().empty(); });
}

TEST_CASE_METHOD(actor_fixture,
                 "A creation that is repeated after a doubtful commit makes one upload") {
  const create_upload request{.from = acme, .length = 5, .idempotency_key = "once"};
  next_commit = GENERATE(database_fate::lost, database_fate::unreported, database_fate::late);
  CHECK(outcome_of(ask(request)) == "outcome-unknown");
  const upload_id id = ask(request)->row->id;
  CHECK(patch(id, "hello").value()->state == upload_state::ready);
  CHECK(row_count() == 1);
}

TEST_CASE_METHOD(actor_fixture, "C1: a creation that finds no session keeps no bytes or quota") {
  limits.max_sessions = 1;
  const upload_id busy = create(5);
  const opened lease = acquire(busy).value();
  const create_upload second{.from = acme, .length = 7, .write = write_intent{}};
  CHECK(outcome_of(ask(second)) == "overloaded");
  CHECK(used().bytes == 5);
  CHECK(content_files().size() == 1);
}

TEST_CASE_METHOD(actor_fixture, "An idempotency key does not stand for other content") {
  create_upload request{.from = acme, .length = 5};
  request.idempotency_key = "once";
  const upload_id id = ask(request)->row->id;
  CHECK(patch(id, "hello"));
  request.client_digest = sha256("other");
  CHECK(outcome_of(ask(request)) == "duplicate");
  request.client_digest = sha256("hello");
  CHECK(ask(request)->row->id == id);
}

}  // namespace berth::testing
