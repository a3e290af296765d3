#include "actor_fixture.hpp"

namespace berth::testing {

TEST_CASE_METHOD(actor_fixture, "C9: a cancel shuts out a writer, here or on another node") {
  const upload_id id = create(10);
  const opened lease = acquire(id).value();
  CHECK(append(lease, "01234"));
  if (GENERATE(false, true)) switch_node();
  CHECK(cancel(id));
  (void)append(lease, "56789");
  CHECK(outcome_of(release(lease)) == "gone");
  CHECK(row(id).state == upload_state::cancelled);
  CHECK(used() == usage{});
  run_until([&] { return content_files().empty(); });
}

TEST_CASE_METHOD(actor_fixture,
                 "C9: a cancel that fails does not tell the writer that the upload is gone") {
  const upload_id id = create(10);
  const opened lease = acquire(id).value();
  database.on_commit = [&] { all_commits = database_fate::refused; };
  CHECK(outcome_of(cancel(id)) == "unavailable");
  database.on_commit = {};
  all_commits = database_fate::succeeds;
  CHECK(outcome_of(append(lease, "01234")) == "stale-token");
  CHECK(patch(id, "0123456789"));
}

TEST_CASE_METHOD(actor_fixture,
                 "C9: an upload that is cancelled during its check is not published") {
  hooks.check = [&](simulated_node&, const upload& seen, const std::string&) {
    CHECK(cancel(seen.id));
  };
  const upload_id id = create(5);
  CHECK(outcome_of(patch(id, "hello")) == "gone");
  CHECK(content_files().empty());
}

TEST_CASE_METHOD(actor_fixture, "C9: a stale claim is reclaimed, and the quota is released once") {
  const upload_id kept = create(7);
  CHECK(patch(kept, "0123456"));
  const upload_id id = create(5);
  CHECK(patch(id, "hello"));
  const process_id sleeper = server().process();
  on_next(disk_call::remove, disk_fate::succeeds, [&] {
    CHECK(used().bytes == 12);
    scheduler.pause(sleeper);
    switch_node();
    run_until([&] { return row(id).purged; });
    scheduler.resume(sleeper);
  });
  CHECK(cancel(id));
  CHECK(noted[probe::stale_claim_reclaimed] == 1);
  CHECK(noted[probe::purged] == 1);
  CHECK(used().bytes == 7);
  CHECK(content_files() == std::vector{published_path(kept)});
}

TEST_CASE_METHOD(
    actor_fixture,
    "An upload expires after its last byte, sooner if it has none, and is then forgotten") {
  const upload_id unstarted = create(10);
  const upload_id started = create(10);
  CHECK(patch(started, "012"));
  const timestamp start = scheduler.now();
  run_until(unstarted, upload_state::expired);
  CHECK(scheduler.now() - start == limits.times.unstarted);
  run_until(started, upload_state::expired);
  CHECK(scheduler.now() - start == limits.times.idle);
  CHECK(used() == usage{});
  CHECK(content_files().empty());
  run_until([&] { return row_count() == 0; });
}

TEST_CASE_METHOD(actor_fixture, "An upload that is still receiving bytes does not expire") {
  const upload_id id = create(100);
  write_intent intent;
  // With a checksum, no offset is committed meanwhile.
  if (GENERATE(false, true)) intent.checksums = {checksum_algorithm::sha256};
  const opened lease = ask(acquire_writer{.from = acme, .id = id, .intent = intent}).value();
  for (int sent = 0; sent < 8; ++sent) {
    scheduler.run_for(limits.times.idle / 4);
    CHECK(append(lease, "x"));
  }
  CHECK(release(lease).value()->offset == 8);
}

TEST_CASE_METHOD(actor_fixture, "A deletion works on a full disk, and survives a power cut") {
  const upload_id id = create(5);
  CHECK(patch(id, "hello"));
  disk.set_capacity(0);
  CHECK(cancel(id));
  cut_power(unsynced_work::dropped);
  CHECK(content_files().empty());
}

TEST_CASE_METHOD(
    actor_fixture,
    "Reconciliation removes stray staged names, and nothing that is in use or published") {
  const upload_id id = create(10);
  CHECK(patch(id, "012"));
  const fencing_token token = row(id).token;
  const std::string being_made = segment_path(id, next(token));
  const std::string orphan = std::string(published_directory) + "orphan";
  for (const std::string& path : {segment_path(id, fencing_token{1}), being_made, orphan,
                                  std::string(staging_directory) + "forgotten.3"})
    disk.overwrite(path, "bytes");
  scheduler.run_for(limits.reconcile_interval * 2);
  CHECK(content_files() == std::vector{orphan, segment_path(id, token), being_made});
}

}  // namespace berth::testing
