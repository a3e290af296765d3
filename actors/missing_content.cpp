#include "actors/store_actor.hpp"

namespace berth {
namespace {

/// Blocks. Whether the published content exists. Content that was missing must match its SHA-256.
bool has_published_content(const environment& env, const upload& row) {
  const auto content = catch_failure([&] { return env.content.read_published(row); });
  if (!content.is(errc::content_conflict))
    return row.content_missing ? digest_of(*content.value()) == row.digest : bool(content.value());
  expect_same_store(env);
  return false;
}

}  // namespace

task<snapshot> look_for_published(store_actor& actor, snapshot row) {
  const bool is_there = co_await actor.run_for(
      row->tenant, actor.actors().bulk,
      [row](const environment& env) { return has_published_content(env, *row); });
  if (is_there && !row->content_missing) co_return row;
  const snapshot after =
      co_await actor.commit(row->id, [is_there, token = row->token](upload& row, timestamp now) {
        (is_there ? rules::restore_published : rules::lose_published)(row, now, token);
      });
  if (!row->content_missing)
    actor.note(probe::recovery_found_lost, row->id, after->outcome->reason);
  co_return after;
}

}  // namespace berth
