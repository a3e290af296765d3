#include "actors/reconciliation.hpp"

#include "actors/crew_member.hpp"

namespace berth {

bool is_stray(const content_store& content, const upload* row, const staged_name& name) {
  // A row is made before its first name, so a name without one belongs to a forgotten upload.
  if (row == nullptr || row->state == upload_state::ready || has_ended(*row)) return true;
  if (row->state == upload_state::conflict) return false;
  return name.token < row->token && !content.refers_to(*row, name);
}

void reconcile(const environment& env, const std::atomic<bool>& stop) {
  env.content.list_staged([&](std::span<const staged_name> names) {
    expect_same_store(env);
    for (const staged_name& name : names) {
      if (!is_stray(env.content, env.metadata.find(name.id).get(), name)) continue;
      // One name that cannot go must not shield those behind it.
      const result<> removed = catch_failure([&] { env.content.discard(name); });
      env.watcher.note(removed ? probe::stray_removed : probe::scan_failed, name.id,
                       removed ? name.name : describe(removed.error()));
    }
    return !stop;
  });
}

}  // namespace berth
