#include "actor_fixture.hpp"

namespace berth::testing {

TEST_CASE_METHOD(actor_fixture,
                 "C3: a takeover keeps what was delivered, and the mailbox refuses the old token") {
  const upload_id id = create(10);
  const opened stalled = acquire(id).value();
  CHECK(append(stalled, "01234"));
  const timestamp before = scheduler.now();
  const opened newer = acquire(id).value();
  CHECK(scheduler.now() == before);
  CHECK(newer.row->token > stalled.row->token);
  CHECK(newer.row->offset == 5);

  all_commits = database_fate::refused;
  CHECK(outcome_of(append(stalled, "XXXXX")) == "stale-token");
  CHECK(outcome_of(release(stalled)) == "stale-token");
  all_commits = database_fate::succeeds;
  CHECK(append(newer, "56789"));
  CHECK(release(newer));
  CHECK(fetch(id).value() == "0123456789");
  CHECK(noted[probe::sealed] == 0);
}

TEST_CASE_METHOD(actor_fixture, "C3: the database refuses a token that another node has outbid") {
  const upload_id id = create(10);
  const opened stale = acquire(id).value();
  CHECK(append(stale, "012"));
  CHECK(renew(stale).value()->offset == 3);
  switch_node();
  const opened newer = acquire(id).value();
  CHECK(append(newer, "3456"));

  // The first node knows of no takeover, so these bytes reach its file.
  CHECK(append(stale, "XXXXXXX"));
  CHECK(outcome_of(release(stale)) == "stale-token");
  CHECK(row(id).offset == 3);
  CHECK(append(newer, "789"));
  CHECK(release(newer));
  CHECK(fetch(id).value() == "0123456789");
  CHECK(history(id).at(1) == "sealed");
}

TEST_CASE_METHOD(
    actor_fixture,
    "C3: a write that wakes after the publish changes nothing, and is told no success") {
  const upload_id id = create(10);
  CHECK(patch(id, "01234"));
  const opened stale = acquire(id).value();
  const process_id sleeper = server().process();
  on_next(disk_call::write, disk_fate::succeeds, [&] {
    scheduler.pause(sleeper);
    switch_node();
    CHECK(patch(id, "56789").value()->state == upload_state::ready);
    scheduler.resume(sleeper);
  });
  (void)append(stale, "XXXXX");
  CHECK(outcome_of(release(stale)) == "stale-token");
  CHECK(fetch(id).value() == "0123456789");
}

TEST_CASE_METHOD(actor_fixture,
                 "C3: a stale writer whose file is removed is not told of a conflict") {
  const upload_id id = create(10);
  const opened stale = acquire(id).value();
  switch_node();
  CHECK(patch(id, "012"));
  run_until([&] { return content_files().size() == 1; });
  CHECK(outcome_of(append(stale, "XXX")) == "stale-token");
  CHECK(row(id).state == upload_state::uploading);
}

TEST_CASE_METHOD(actor_fixture,
                 "C3: a writer that will not take over waits for the lease to lapse") {
  const upload_id id = create(10);
  const opened first = acquire(id).value();
  if (GENERATE(false, true)) switch_node();
  const acquire_writer polite{.from = acme, .id = id, .take_over = false};
  CHECK(outcome_of(ask(polite)) == "lease-held");
  scheduler.run_for(limits.times.lease * 2);
  CHECK(ask(polite)->row->token > first.row->token);
}

TEST_CASE_METHOD(actor_fixture, "C3: a probe fences the writer, and reading the status does not") {
  const upload_id id = create(10);
  const opened lease = acquire(id).value();
  CHECK(ask(inspect_upload{.from = acme, .id = id}));
  CHECK(append(lease, "012"));
  CHECK(head(id).value()->offset == 3);
  CHECK(outcome_of(append(lease, "345")) == "stale-token");
}

TEST_CASE_METHOD(actor_fixture,
                 "C4: a staged file of another length is a conflict, and stays as found") {
  const upload_id id = create(10);
  CHECK(patch(id, "01234"));
  const std::string found = GENERATE("0123", "012345");
  disk.overwrite(last_segment(id), found);
  CHECK(outcome_of(patch(id, "56789")) == "content-conflict");
  CHECK(row(id).state == upload_state::conflict);
  CHECK(used() == usage{});
  CHECK(outcome_of(head(id)) == "gone");
  scheduler.run_for(limits.reconcile_interval * 2);
  CHECK(disk.files().at(last_segment(id)) == found);
}

TEST_CASE_METHOD(actor_fixture,
                 "C4: bytes that a crash left past the offset are sealed off, not repaired") {
  const upload_id id = create(10);
  const opened lease = acquire(id).value();
  CHECK(append(lease, "012"));
  CHECK(renew(lease));
  CHECK(append(lease, "XX"));
  server().crash();
  const std::string first = last_segment(id);
  CHECK(head(id).value()->offset == 3);
  CHECK(patch(id, "345"));
  CHECK(disk.files().at(first) == "012XX");
  CHECK(patch(id, "6789"));
  CHECK(fetch(id).value() == "0123456789");
}

TEST_CASE_METHOD(actor_fixture, "C10: an acknowledged offset and a success survive a power cut") {
  limits.single_node = GENERATE(false, true);
  const upload_id id = create(10);
  CHECK(patch(id, "01234").value()->offset == 5);
  cut_power(unsynced_work::dropped);
  CHECK(head(id).value()->offset == 5);
  CHECK(patch(id, "56789").value()->state == upload_state::ready);
  cut_power(unsynced_work::dropped);
  CHECK(fetch(id).value() == "0123456789");
}

TEST_CASE_METHOD(actor_fixture, "C10: what a failed sync covered is never acknowledged") {
  const upload_id id = create(10);
  CHECK(patch(id, "012"));
  on_next(disk_call::sync, disk_fate::botched);
  CHECK(outcome_of(patch(id, "345")) == "unavailable");
  CHECK(head(id).value()->offset == 3);
  CHECK(patch(id, "3456789"));
  cut_power(unsynced_work::dropped);
  CHECK(fetch(id).value() == "0123456789");
}

TEST_CASE_METHOD(actor_fixture,
                 "C10: a probe settles a doubtful commit before it tells an offset") {
  const upload_id id = create(10);
  const opened lease = acquire(id).value();
  CHECK(append(lease, "01234"));
  const database_fate fate = next_commit =
      GENERATE(database_fate::lost, database_fate::unreported, database_fate::late);
  CHECK(outcome_of(release(lease)) == "outcome-unknown");
  const std::uint64_t offset = head(id).value()->offset;
  database.land_late_commit();
  CHECK(offset == (fate == database_fate::lost ? 0 : 5));
  CHECK(patch(id, std::string("0123456789").substr(offset)));
  CHECK(fetch(id).value() == "0123456789");
}

TEST_CASE_METHOD(actor_fixture, "A long request commits by bytes and by time") {
  limits.checkpoint_bytes = 4;
  const upload_id id = create(10);
  const opened lease = acquire(id).value();
  CHECK(append(lease, "0123"));
  CHECK(row(id).offset == 4);
  CHECK(append(lease, "4"));
  CHECK(row(id).offset == 4);
  scheduler.run_for(limits.checkpoint_interval + limits.tick);
  CHECK(row(id).offset == 5);
}

TEST_CASE_METHOD(actor_fixture, "A request with a checksum commits whole or not at all") {
  limits.checkpoint_bytes = 1;
  const upload_id id = create(10);
  const auto checked_patch = [&](std::string_view stated, ending how) {
    const opened lease =
        ask(acquire_writer{
                .from = acme, .id = id, .intent = {.checksums = {checksum_algorithm::sha256}}})
            .value();
    CHECK(append(lease, "01234"));
    return ask(lease.writer, release_writer{.token = lease.row->token,
                                            .how = how,
                                            .checksums = {{.value = sha256(stated)}}});
  };
  CHECK(outcome_of(checked_patch("other", ending::whole)) == "checksum-mismatch");
  CHECK(checked_patch("01234", ending::cut).value()->offset == 0);
  CHECK(checked_patch("01234", ending::whole).value()->offset == 5);
  CHECK(noted[probe::sealed] == 0);
}

TEST_CASE_METHOD(actor_fixture,
                 "A full disk refuses bytes, and the upload resumes when there is room") {
  const upload_id id = create(10);
  CHECK(patch(id, "012"));
  disk.set_capacity(disk.used() + 2);
  CHECK(outcome_of(patch(id, "3456789")) == "no-space");
  disk.set_capacity(1000);
  CHECK(head(id).value()->offset == 3);
  CHECK(patch(id, "3456789"));
  CHECK(fetch(id).value() == "0123456789");
}

TEST_CASE_METHOD(actor_fixture, "C7: a renewal does not commit the last byte") {
  const upload_id id = create(5);
  const opened lease = acquire(id).value();
  CHECK(append(lease, "hello"));
  CHECK(renew(lease).value()->offset == 0);
  CHECK(outcome_of(append(lease, "!")) == "too-large");
  CHECK(head(id).value()->offset == 0);
}

TEST_CASE_METHOD(actor_fixture, "C3: the creation's token is not kept once another node wrote") {
  const upload_id id = create(5);
  simulated_node& creator = server();
  switch_node();
  CHECK(patch(id, "he"));
  const acquire_writer again{.from = acme, .id = id, .offset = 0};
  CHECK(outcome_of(ask(creator.running().admission(), again)) == "offset-mismatch");
}

TEST_CASE_METHOD(actor_fixture,
                 "C5: an upload does not finish without a digest that was announced") {
  const upload_id id = create(10);
  const acquire_writer announced{.from = acme, .id = id, .intent = {.ends_with_digest = true}};
  const bool is_cut = GENERATE(true, false);
  for (const char* sent : {"hello", "world"}) {
    const opened lease = ask(announced).value();
    CHECK(append(lease, sent));
    if (is_cut) CHECK(ask(lease.writer, release_writer{lease.row->token, ending::cut}));
    CHECK(head(id).value()->offset == 5);
  }
  CHECK(patch(id, "world").value()->state == upload_state::ready);
}

TEST_CASE_METHOD(actor_fixture,
                 "A creation is withdrawn only while it is untouched and unfinished") {
  const auto withdraw_after = [&](const char* sent, bool taken_up) {
    const opened made =
        ask(create_upload{.from = acme, .length = 5, .write = write_intent{}}).value();
    CHECK(append(made, sent));
    CHECK(release(made));
    if (taken_up) CHECK(acquire(made.row->id));
    (void)ask(made.writer, withdraw_upload{made.row->token});
    return row(made.row->id).state;
  };
  CHECK(withdraw_after("he", false) == upload_state::cancelled);
  CHECK(used() == usage{});
  CHECK(withdraw_after("he", true) == upload_state::uploading);
  CHECK(withdraw_after("hello", false) == upload_state::ready);
}

}  // namespace berth::testing
