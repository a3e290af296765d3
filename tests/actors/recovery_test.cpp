#include <array>

#include "actor_fixture.hpp"

namespace berth::testing {
namespace {

struct recovery_fixture : actor_fixture {
  /// Sends the last bytes, and crashes the node just before the rename.
  upload_id approve_and_crash() {
    upload_id id = create(5);
    on_next(disk_call::rename, disk_fate::succeeds, [&] { server().crash(); });
    CHECK_FALSE(patch(id, "hello"));
    CHECK(row(id).state == upload_state::publishing);
    return id;
  }

  bool is_parked(const upload_id& id) const {
    return row(id).recovery.value_or(recovery_entry{}).parked;
  }
};

}  // namespace

TEST_CASE_METHOD(recovery_fixture,
                 "C8: a failed READY transaction is ambiguous, and recovery alone settles it") {
  const upload_id id = create(5);
  on_next(disk_call::rename, disk_fate::succeeds, [&] { all_commits = database_fate::refused; });
  CHECK(outcome_of(patch(id, "hello")) == "ambiguous-completion");
  CHECK(noted[probe::recovery_held_in_memory] > 0);

  const upload before = row(id);
  CHECK(outcome_of(head(id)) == "ambiguous-completion");
  CHECK(outcome_of(acquire(id)) == "ambiguous-completion");
  CHECK(row(id) == before);

  if (GENERATE(false, true)) server().crash();
  all_commits = database_fate::succeeds;
  server();
  run_until(id, upload_state::ready);
  CHECK(noted[probe::recovery_found_published] == 1);
  CHECK(row(id).history.entries().back().detail == "by recovery");
  CHECK(fetch(id).value() == "hello");
}

TEST_CASE_METHOD(recovery_fixture,
                 "C8: a doubtful READY transaction ends in success, however it lands") {
  const upload_id id = create(5);
  const database_fate fate =
      GENERATE(database_fate::lost, database_fate::unreported, database_fate::late);
  on_next(disk_call::rename, disk_fate::succeeds, [&] { next_commit = fate; });
  CHECK(patch(id, "hello").value()->state == upload_state::ready);
  CHECK(noted[probe::ambiguous_completion] == 1);
  CHECK(fetch(id).value() == "hello");
}

TEST_CASE_METHOD(recovery_fixture,
                 "C8: an outage of the whole database does not hide the ambiguity") {
  const upload_id id = create(5);
  on_next(disk_call::rename, disk_fate::succeeds,
          [&] { hooks.database = [](auto&&...) { return database_fate::refused; }; });
  CHECK(outcome_of(patch(id, "hello")) == "ambiguous-completion");
  CHECK(outcome_of(head(id)) == "ambiguous-completion");
  CHECK(outcome_of(acquire(id)) == "ambiguous-completion");
}

TEST_CASE_METHOD(recovery_fixture, "C8: the ambiguity ends when the upload is forgotten") {
  const upload_id id = create(5);
  on_next(disk_call::rename, disk_fate::succeeds, [&] { all_commits = database_fate::refused; });
  CHECK(outcome_of(patch(id, "hello")) == "ambiguous-completion");
  const auto recover_and_delete = [&](upload& held, timestamp now) {
    rules::mark_ready(held, now, held.token);
    rules::terminate(held, now, limits.times);
    rules::finish_cleanup(held, now, {.history = {}}, held.token);
  };
  CHECK(metadata->apply(std::array{change{.id = id, .rule = recover_and_delete}}, {}).front());
  metadata->forget(std::array{id});
  CHECK(outcome_of(head(id)) == "not-found");
}

TEST_CASE_METHOD(recovery_fixture, "C8: a waiting request gets the verdict that another has seen") {
  const upload_id id = create(5);
  const opened lease = acquire(id).value();
  CHECK(append(lease, "hello"));
  on_next(disk_call::rename, disk_fate::succeeds, [&] { all_commits = database_fate::refused; });
  const auto waiting = send(lease.writer, release_writer{.token = lease.row->token});
  scheduler.settle();
  const auto recover = [&](upload& held, timestamp now) {
    rules::mark_ready(held, now, held.token);
  };
  CHECK(metadata->apply(std::array{change{.id = id, .rule = recover}}, {}).front());
  CHECK(head(id));
  hooks.database = [](auto&&...) { return database_fate::refused; };
  CHECK(outcome_of(await(waiting)) == "ok");
}

TEST_CASE_METHOD(recovery_fixture, "C8: the server retries a failed publish by itself") {
  const upload_id id = create(5);
  on_next(disk_call::rename, GENERATE(disk_fate::refused, disk_fate::botched));
  CHECK(patch(id, "hello").value()->state == upload_state::ready);
  cut_power(unsynced_work::dropped);
  CHECK(fetch(id).value() == "hello");
}

TEST_CASE_METHOD(recovery_fixture, "Another node publishes what a dead one had approved") {
  const upload_id id = approve_and_crash();
  CHECK(outcome_of(cancel(id)) == "verifying");
  run_until(id, upload_state::ready);
  CHECK(noted[probe::recovery_published_source] == 1);
}

TEST_CASE_METHOD(recovery_fixture,
                 "A single node recovers at its start, without waiting for leases") {
  limits.single_node = true;
  const upload_id id = approve_and_crash();
  scheduler.run_for(duration{1});
  server();
  CHECK(row(id).state == upload_state::ready);
}

TEST_CASE_METHOD(recovery_fixture, "An approved upload whose bytes are gone is LOST") {
  const upload_id id = approve_and_crash();
  disk.erase(last_segment(id));
  server();
  run_until(id, upload_state::lost);
  run_until([&] { return used() == usage{}; });
}

TEST_CASE_METHOD(recovery_fixture,
                 "Recovery parks an upload whose public name holds other content") {
  const upload_id id = approve_and_crash();
  disk.overwrite(published_path(id), "jello");
  server();
  run_until([&] { return is_parked(id); });
  CHECK(outcome_of(fetch(id)) == "not-ready");
  CHECK(disk.files().at(published_path(id)) == "jello");
  CHECK(disk.files().at(last_segment(id)) == "hello");
}

TEST_CASE_METHOD(recovery_fixture,
                 "On another database's storage nothing is deleted or declared LOST") {
  const upload_id doomed = create(5);
  const upload_id id = approve_and_crash();
  disk.erase(last_segment(id));
  disk.overwrite("/store/store-id", "another\n");
  disk.overwrite(std::string(staging_directory) + "theirs.1", "their bytes");
  const std::vector<std::string> before = content_files();
  server();
  run_until(doomed, upload_state::expired);
  scheduler.run_for(limits.reconcile_interval);
  CHECK(row(id).state == upload_state::publishing);
  CHECK(content_files() == before);
}

TEST_CASE_METHOD(recovery_fixture,
                 "C12: after a crash at any call, the upload finishes and nothing leaks") {
  limits.tick = seconds{5};
  hooks.check = [](simulated_node&, const upload&, const std::string&) {};
  for (int fatal = 1, calls = 1; fatal <= calls; ++fatal) {
    CAPTURE(fatal);
    const upload_id id = create(5);
    calls = 0;
    const auto count = [&] {
      if (++calls == fatal) cut_power(unsynced_work::torn);
    };
    hooks.disk = [&](auto&&...) { return count(), disk_fate::succeeds; };
    hooks.database = [&](auto&&...) { return count(), database_fate::succeeds; };
    const result<opened> lease = acquire(id);
    if (lease && append(lease.value(), "hello")) (void)release(lease.value());
    hooks.disk = {};
    hooks.database = {};
    if (calls == fatal) ++calls;

    const snapshot found = head(id).value();
    if (!is_complete(*found)) CHECK(patch(id, std::string("hello").substr(found->offset)));
    CHECK(fetch(id).value() == "hello");
    CHECK(cancel(id));
  }
  run_until([&] { return content_files().empty() && used() == usage{}; });
  CHECK(noted[probe::recovery_resumed] > 0);
  CHECK(noted[probe::recovery_published_source] > 0);
}

}  // namespace berth::testing
