#include "actors/recovery/reconciliation.hpp"

#include "actors/store_actor.hpp"

namespace berth {

bool is_stray(const content_store& content, const upload* row, const staged_name& name) {
  // A row is made before its first staged file, so a file with no row is from a deleted row.
  if (row == nullptr || row->state == upload_state::ready || has_ended(*row)) return true;
  if (row->state == upload_state::conflict) return false;
  return name.token < row->token && !content.refers_to(*row, name);
}

void reconcile(const environment& env, bool is_first_pass, const std::atomic<bool>& stop) {
  env.content.list_staged([&](std::span<const staged_name> names) {
    expect_same_store(env);
    for (const staged_name& name : names) {
      // A damaged row, or a name that cannot be removed, must not end the pass.
      const result<snapshot> row = catch_failure([&] { return env.metadata.find(name.id); });
      if (row.is(errc::internal) || !is_stray(env.content, row.value().get(), name)) continue;
      if (is_first_pass && !row.value()) continue;
      const result<> removed = catch_failure([&] { env.content.discard(name); });
      env.watcher.note(removed ? probe::stray_removed : probe::scan_failed, name.id,
                       removed ? name.name : describe(removed.error()));
    }
    return !stop;
  });
}

}  // namespace berth
