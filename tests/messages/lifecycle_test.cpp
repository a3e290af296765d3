#include "messages/lifecycle.hpp"

#include <functional>

#include "base/digest.hpp"
#include "base/result.hpp"
#include "messages/event.hpp"
#include "tests/support/catch.hpp"

namespace berth {
namespace {

/// An upload of "hello", taken through the rules.
struct ruled_upload {
  ruled_upload() {
    row.length = 5;
    rules::create(row, now, times);
  }

  progress progress_of(std::string_view content) const {
    running_digest digest;
    digest.update(content);
    return {.offset = content.size(),
            .staged = {.segments = {{.token = row.token, .length = content.size()}}},
            .digest_state = digest.save()};
  }

  void receive(std::string_view content) {
    rules::advance(row, now, times, row.token, progress_of(content));
  }

  /// Goes the way to READY, as far as `state`.
  void reach(upload_state state) {
    receive("hello");
    rules::release(row, row.token);
    if (state >= upload_state::verifying)
      rules::begin_verifying(row, now, row.token, {.token = row.token, .length = 5},
                             sha256("hello"));
    if (state >= upload_state::publishing) rules::approve(row, now, row.token);
    if (state >= upload_state::ready) rules::mark_ready(row, now, row.token);
  }

  const lifetimes times;
  timestamp now{std::chrono::days{20'000}};
  upload row;
};

bool rule_refuses(errc code, const std::function<void()>& rule) {
  return catch_failure(rule).is(code);
}

}  // namespace

TEST_CASE_METHOD(ruled_upload, "Each state on the way to READY is in the history") {
  reach(upload_state::ready);
  std::vector<std::string> events;
  for (const history_entry& entry : row.history.entries()) events.push_back(entry.event);
  CHECK(events == std::vector<std::string>{"UPLOADING", "VERIFYING", "PUBLISHING", "READY"});
  CHECK(row.digest == sha256("hello"));
}

TEST_CASE_METHOD(ruled_upload, "C3: every rule that takes a token refuses a stale one") {
  const fencing_token stale = row.token;
  rules::acquire(row, now, times, true);
  CHECK(row.token > stale);
  const auto refused = [](const std::function<void()>& rule) {
    return rule_refuses(errc::stale_token, rule);
  };
  CHECK(refused([&] { rules::advance(row, now, times, stale, progress_of("he")); }));
  CHECK(refused([&] { rules::renew(row, now, times, stale, true); }));
  CHECK(refused([&] { rules::reserve(row, stale, 9); }));
  CHECK(refused([&] { rules::release(row, stale); }));
  CHECK(refused([&] { rules::mark_conflict(row, now, stale, "why"); }));
  reach(upload_state::uploading);
  const source whole{.token = row.token, .length = 5};
  CHECK(refused([&] { rules::hold(row, now, stale); }));
  CHECK(refused([&] { rules::begin_verifying(row, now, stale, whole, sha256("hello")); }));
  rules::begin_verifying(row, now, row.token, whole, sha256("hello"));
  CHECK(refused([&] { rules::reject(row, now, stale, {.code = errc::rejected}); }));
  CHECK(refused([&] { rules::postpone(row, now, stale, "why"); }));
  CHECK(refused([&] { rules::approve(row, now, stale); }));
  rules::approve(row, now, row.token);
  CHECK(refused([&] { rules::park(row, now, stale, "why"); }));
  CHECK(refused([&] { rules::mark_lost(row, now, stale); }));
  CHECK(refused([&] { rules::mark_ready(row, now, stale); }));
}

TEST_CASE_METHOD(ruled_upload, "C3: a live lease holds off only a writer that will not take over") {
  rules::acquire(row, now, times, true);
  CHECK(rule_refuses(errc::lease_held, [&] { rules::acquire(row, now, times, false); }));
  CHECK_NOTHROW(rules::acquire(row, now + times.lease, times, false));
}

TEST_CASE_METHOD(ruled_upload, "A takeover seals the segment, unless it was released cleanly") {
  receive("hel");
  const bool clean = GENERATE(true, false);
  if (clean) rules::release(row, row.token);
  rules::acquire(row, now, times, true);
  REQUIRE(row.staged.segments.size() == 1);
  CHECK(row.staged.segments[0].sealed == !clean);
  CHECK(row.staged.segments[0].length == 3);
  CHECK(row.history.entries().back().event == (clean ? "UPLOADING" : "sealed"));
}

TEST_CASE_METHOD(ruled_upload, "An empty sealed segment leaves the list") {
  receive("");
  rules::fence(row, now);
  CHECK(row.staged.segments.empty());
}

TEST_CASE_METHOD(ruled_upload, "Fencing an upload without a writer changes nothing") {
  rules::release(row, row.token);
  const upload before = row;
  rules::fence(row, now + duration{1});
  CHECK(row == before);
}

TEST_CASE_METHOD(ruled_upload, "A length or a digest can be repeated, and not changed") {
  CHECK_NOTHROW(rules::declare_length(row, 5));
  CHECK(rule_refuses(errc::length_mismatch, [&] { rules::declare_length(row, 6); }));
  rules::declare_digest(row, sha256("hello"));
  rules::declare_digest(row, "");
  CHECK(row.client_digest == sha256("hello"));
  CHECK(rule_refuses(errc::invalid_request, [&] { rules::declare_digest(row, sha256("other")); }));
}

TEST_CASE_METHOD(ruled_upload, "A deferred length gives back what it reserved and did not use") {
  row.length.reset();
  rules::reserve(row, row.token, 100);
  receive("hel");
  CHECK(usage_of(row) == usage{.bytes = 100, .open_uploads = 1, .pending_bytes = 97});
  CHECK(rule_refuses(errc::length_mismatch, [&] { rules::declare_length(row, 2); }));
  rules::release(row, row.token);
  CHECK(usage_of(row) == usage{.bytes = 3, .open_uploads = 1});
}

TEST_CASE_METHOD(ruled_upload, "C5: a source needs the declared length and the running digest") {
  reach(upload_state::uploading);
  const auto conflicts = [&](std::uint64_t length, std::string_view content) {
    return rule_refuses(errc::content_conflict, [&] {
      rules::begin_verifying(row, now, row.token, {.length = length}, sha256(content));
    });
  };
  CHECK(conflicts(4, "hello"));
  rules::declare_digest(row, sha256("jello"));
  CHECK(conflicts(5, "jello"));
}

TEST_CASE_METHOD(ruled_upload, "C6: no state on the way to READY can be skipped") {
  reach(upload_state::uploading);
  CHECK_THROWS_AS(rules::approve(row, now, row.token), failure);
  rules::begin_verifying(row, now, row.token, {.length = 5}, sha256("hello"));
  CHECK_THROWS_AS(rules::mark_ready(row, now, row.token), failure);
}

TEST_CASE_METHOD(ruled_upload, "C8: PUBLISHING only goes forward") {
  reach(upload_state::publishing);
  now += std::chrono::years{1};
  CHECK(rule_refuses(errc::verifying, [&] { rules::terminate(row, now, times); }));
  CHECK_THROWS_AS(rules::claim(row, now, times), failure);
  CHECK_THROWS_AS(rules::reject(row, now, row.token, {.code = errc::rejected}), failure);
  CHECK_THROWS_AS(rules::acquire(row, now, times, true), failure);
  rules::adopt(row, now, times, false);
  CHECK(is_ambiguous(row));
  CHECK(rule_refuses(errc::ambiguous_completion, [&] { rules::terminate(row, now, times); }));
}

TEST_CASE_METHOD(ruled_upload, "Recovery backs off to at most 30 seconds") {
  reach(upload_state::verifying);
  std::vector<std::int64_t> delays_ms;
  for (int i = 0; i < 40; ++i) {
    rules::postpone(row, now, row.token, "The check is down.");
    delays_ms.push_back((recovery_due_at(row).value_or(now) - now).count());
  }
  CHECK(delays_ms[0] == 500);
  CHECK(delays_ms[1] == 1000);
  CHECK(delays_ms.back() == 30'000);
  CHECK(row.history.entries().size() == 3);
}

TEST_CASE_METHOD(ruled_upload, "Missing content gets its time from when it was first missed") {
  constexpr std::chrono::minutes lag{5};
  reach(upload_state::publishing);
  rules::postpone(row, now - 2 * lag, row.token, "The storage is down.");
  rules::note_missing(row, now, row.token, lag);
  rules::note_missing(row, now + lag / 2, row.token, lag);
  CHECK(row.state == upload_state::publishing);
  rules::note_missing(row, now + lag, row.token, lag);
  CHECK(row.state == upload_state::lost);
}

TEST_CASE_METHOD(ruled_upload, "A parked upload waits for an operator") {
  reach(upload_state::publishing);
  rules::park(row, now, row.token, "Something else has the name.");
  CHECK_FALSE(recovery_due_at(row));
  CHECK(rule_refuses(errc::lease_held, [&] { rules::adopt(row, now, times, true); }));
  SECTION("who can retry it") {
    rules::retry_recovery(row, now, "ops");
    CHECK(recovery_due_at(row).value_or(timestamp::max()) <= now);
  }
  SECTION("who can abandon it") {
    rules::abandon_recovery(row, now, "ops");
    CHECK(row.state == upload_state::lost);
  }
}

TEST_CASE_METHOD(ruled_upload, "C9: a claim shuts out the writer, and every later one") {
  const fencing_token writer = row.token;
  rules::terminate(row, now, times);
  CHECK(row.token > writer);
  CHECK(rule_refuses(errc::gone, [&] { rules::advance(row, now, times, writer, {}); }));
  CHECK(rule_refuses(errc::gone, [&] { rules::acquire(row, now, times, true); }));
}

TEST_CASE_METHOD(ruled_upload, "C9: a claim rechecks expiry, which new bytes put off") {
  now += times.unstarted;
  receive("he");
  CHECK(rule_refuses(errc::lease_held, [&] { rules::claim(row, now, times); }));
  rules::claim(row, now + times.idle, times);
  CHECK(row.state == upload_state::expired);
}

TEST_CASE_METHOD(ruled_upload, "C9: a stale claim is reclaimed, and its holder cannot finish") {
  rules::terminate(row, now, times);
  const fencing_token first = row.token;
  CHECK(rule_refuses(errc::lease_held, [&] { rules::claim(row, now, times); }));
  rules::claim(row, now + times.lease, times);
  CHECK(rule_refuses(errc::stale_token, [&] { rules::finish_cleanup(row, now, times, first); }));
  CHECK(usage_of(row).bytes == 5);
  rules::finish_cleanup(row, now, times, row.token);
  CHECK(usage_of(row) == usage{});
}

TEST_CASE_METHOD(ruled_upload, "A conflict gives its quota back, and never takes it again") {
  rules::mark_conflict(row, now, row.token, "It is too short.");
  CHECK(usage_of(row) == usage{});
  SECTION("when it is cancelled") {
    rules::terminate(row, now, times);
  }
  SECTION("when it expires") {
    rules::claim(row, now + times.idle, times);
  }
  CHECK(has_ended(row));
  CHECK(usage_of(row) == usage{});
}

TEST_CASE_METHOD(ruled_upload, "A part is kept until its last reader is done") {
  row.kind = upload_kind::part;
  reach(upload_state::uploading);
  rules::hold(row, now, row.token);
  rules::pin(row, now, times, true);
  rules::pin(row, now, times, true);
  rules::unpin(row);
  CHECK(rule_refuses(errc::lease_held, [&] { rules::terminate(row, now, times); }));
  rules::unpin(row);
  CHECK_NOTHROW(rules::terminate(row, now, times));
}

TEST_CASE_METHOD(ruled_upload, "A change causes its events once") {
  using events = std::vector<event_kind>;
  const upload fresh = row;
  CHECK(events_between(nullptr, fresh) == events{event_kind::created});
  reach(upload_state::ready);
  CHECK(events_between(&fresh, row) == events{event_kind::received, event_kind::finished});
  CHECK(events_between(&row, row).empty());
}

}  // namespace berth
