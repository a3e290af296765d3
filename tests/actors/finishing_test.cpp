#include <array>

#include "actor_fixture.hpp"

namespace berth::testing {

TEST_CASE_METHOD(actor_fixture, "An empty upload is verified and published like any other") {
  const upload_id id = create(0);
  CHECK(history(id) == std::vector<std::string>{"UPLOADING", "VERIFYING", "PUBLISHING", "READY"});
  CHECK(fetch(id).value().empty());
}

TEST_CASE_METHOD(actor_fixture, "C5: bytes past the declared length are refused") {
  const upload_id id = create(5);
  CHECK(outcome_of(patch(id, "hello!")) == "too-large");
  CHECK(row(id).offset == 0);
}

TEST_CASE_METHOD(actor_fixture, "C5: a wrong client digest is never published") {
  const upload_id id =
      ask(create_upload{.from = acme, .length = 5, .client_digest = sha256("jello")})->row->id;
  CHECK(outcome_of(patch(id, "hello")) == "digest-mismatch");
  CHECK(row(id).state == upload_state::rejected);
  CHECK(outcome_of(head(id)) == "gone");
  CHECK(disk.visible(published_path(id)) == nullptr);
}

TEST_CASE_METHOD(actor_fixture, "C5: the client's digest does not stand in for the server's") {
  const char* stated = GENERATE("hello", "jello");
  const upload_id id =
      ask(create_upload{.from = acme, .length = 5, .client_digest = sha256(stated)})->row->id;
  CHECK(patch(id, "hel"));
  disk.overwrite(last_segment(id), "jel");
  CHECK(outcome_of(patch(id, "lo")) == "content-conflict");
  CHECK(disk.visible(published_path(id)) == nullptr);
}

TEST_CASE_METHOD(actor_fixture, "C6: the check sees a VERIFYING upload, and its refusal is final") {
  int examined = 0;
  hooks.check = [&](simulated_node&, const upload& seen, const std::string& held) {
    ++examined;
    CHECK(row(seen.id).state == upload_state::verifying);
    CHECK(held == "hello");
    fail(errc::rejected, "Not this one.");
  };
  const upload_id id = create(5);
  CHECK(patch(id, "hello").error().message == "Not this one.");
  CHECK(outcome_of(head(id)) == "gone");
  run_until([&] { return row(id).purged; });
  CHECK(examined == 1);
  CHECK(content_files().empty());
}

TEST_CASE_METHOD(actor_fixture,
                 "C6: a check that cannot answer approves nothing, and is asked again") {
  bool is_down = true;
  hooks.check = [&](simulated_node&, const upload&, const std::string&) {
    if (is_down) fail(errc::unavailable, "The scanner is down.");
  };
  const upload_id id = create(5);
  CHECK(outcome_of(patch(id, "hello")) == "verifying");
  CHECK(outcome_of(head(id)) == "verifying");
  CHECK(disk.visible(published_path(id)) == nullptr);
  is_down = false;
  run_until(id, upload_state::ready);
}

TEST_CASE_METHOD(actor_fixture, "C6: a slow check runs once, however often the client asks") {
  int examined = 0;
  hooks.check = [&](simulated_node&, const upload& seen, const std::string&) {
    ++examined;
    CHECK(outcome_of(head(seen.id)) == "verifying");
    CHECK(outcome_of(head(seen.id)) == "verifying");
  };
  const upload_id id = create(5);
  CHECK(outcome_of(patch(id, "hello")) == "verifying");
  CHECK(head(id).value()->state == upload_state::ready);
  CHECK(examined == 1);
}

TEST_CASE_METHOD(actor_fixture, "C7: nothing but a READY upload can be downloaded") {
  const upload_id id = create(5);
  CHECK(patch(id, "hel"));
  CHECK(outcome_of(fetch(id)) == "not-ready");
  on_next(disk_call::rename, disk_fate::botched, [&] {
    CHECK(outcome_of(fetch(id)) == "not-ready");
    all_commits = database_fate::refused;
  });
  CHECK_FALSE(patch(id, "lo"));
  CHECK(disk.visible(published_path(id)) != nullptr);
  CHECK(outcome_of(fetch(id)) == "not-ready");
  all_commits = database_fate::succeeds;
  run_until(id, upload_state::ready);
  CHECK(fetch(id).value() == "hello");
  CHECK(cancel(id));
  CHECK(outcome_of(fetch(id)) == "gone");
}

TEST_CASE_METHOD(actor_fixture,
                 "C11: a READY upload takes no more bytes, and has its recorded digest") {
  const upload_id id = create(5);
  CHECK(patch(id, "hello"));
  CHECK(acquire(id)->writer == nullptr);
  CHECK(outcome_of(ask(acquire_writer{.from = acme, .id = id, .intent = {.size = 1}})) ==
        "already-complete");
  CHECK(row(id).digest == sha256(disk.files().at(published_path(id))));
}

TEST_CASE_METHOD(actor_fixture, "C11: a source that changes while it is checked is not published") {
  hooks.check = [&](simulated_node&, const upload& seen, const std::string&) {
    disk.overwrite(last_segment(seen.id), "jello");
  };
  const upload_id id = create(5);
  CHECK_FALSE(patch(id, "hello"));
  CHECK(disk.visible(published_path(id)) == nullptr);
  CHECK_FALSE(fetch(id));
}

TEST_CASE_METHOD(actor_fixture,
                 "A concatenation waits for its parts, which are never downloadable") {
  const std::vector parts{create(3, upload_kind::part), create(2, upload_kind::part)};
  CHECK(patch(parts[0], "hel").value()->state == upload_state::held);
  CHECK(outcome_of(fetch(parts[0])) == "not-ready");
  const create_upload joining{.from = acme, .kind = upload_kind::concatenation, .parts = parts};
  const upload_id id = ask(joining)->row->id;
  CHECK(head(id).value()->state == upload_state::uploading);
  CHECK(patch(parts[1], "lo"));
  run_until(id, upload_state::ready);
  CHECK(fetch(id).value() == "hello");
  CHECK(ask(joining)->row->id == id);
}

TEST_CASE_METHOD(actor_fixture, "A part cannot be cancelled while a concatenation reads it") {
  const upload_id part = create(5, upload_kind::part);
  CHECK(patch(part, "hello"));
  on_next(disk_call::write, disk_fate::succeeds,
          [&] { CHECK(outcome_of(cancel(part)) == "lease-held"); });
  const upload_id id =
      ask(create_upload{.from = acme, .kind = upload_kind::concatenation, .parts = {part, part}})
          ->row->id;
  CHECK(cancel(part));
  CHECK(fetch(id).value() == "hellohello");
}

TEST_CASE_METHOD(actor_fixture,
                 "A part that goes after its pin has lapsed is a rejection, not damage") {
  const upload_id part = create(5, upload_kind::part);
  CHECK(patch(part, "hello"));
  on_next(disk_call::create, disk_fate::succeeds, [&] {
    const auto cancel_later = [&](upload& held, timestamp now) {
      rules::terminate(held, now + limits.times.lease, limits.times);
    };
    CHECK(metadata->apply(std::array{change{.id = part, .rule = cancel_later}}, {}).front());
    disk.erase(last_segment(part));
  });
  const create_upload joining{.from = acme, .kind = upload_kind::concatenation, .parts = {part}};
  CHECK(outcome_of(ask(joining)) == "rejected");
}

TEST_CASE_METHOD(actor_fixture, "A concatenation cannot get round the quota") {
  options.quotas.tenant.bytes = 12;
  const upload_id part = create(std::nullopt, upload_kind::part);
  const upload_id id =
      ask(create_upload{.from = acme, .kind = upload_kind::concatenation, .parts = {part, part}})
          ->row->id;
  const opened lease = ask(acquire_writer{.from = acme, .id = part, .length = 5}).value();
  CHECK(append(lease, "hello"));
  CHECK(release(lease));
  run_until(id, upload_state::rejected);
  CHECK(used().bytes == 5);
}

TEST_CASE_METHOD(actor_fixture, "A concatenation and its parts last while one part grows") {
  const std::vector parts{create(1, upload_kind::part), create(8, upload_kind::part)};
  CHECK(patch(parts[0], "a"));
  const upload_id id =
      ask(create_upload{.from = acme, .kind = upload_kind::concatenation, .parts = parts})->row->id;
  for (int i = 0; i < 8; ++i) {
    const timestamp later = scheduler.now() + (limits.times.idle / 3);
    run_until([&] { return scheduler.now() >= later; });
    CHECK(patch(parts[1], "b"));
  }
  run_until(id, upload_state::ready);
  CHECK(fetch(id).value() == "abbbbbbbb");
}

}  // namespace berth::testing
