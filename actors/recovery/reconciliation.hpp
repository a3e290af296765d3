#pragma once

#include <atomic>

#include "actors/environment.hpp"

namespace berth {

/// Whether no row will ever use a staged name, whatever its age. The caller reads `row` after it
/// has listed the name, and passes null if there is no row.
bool is_stray(const content_store& content, const upload* row, const staged_name& name);

/// Blocks. Removes staged files that no row uses, until it has seen them all or `stop` is set. The
/// first pass after a start keeps files that have no row. The server may have been started by
/// mistake on a slightly older copy of the database, and must not remove the newer uploads at once.
void reconcile(const environment& env, bool is_first_pass, const std::atomic<bool>& stop);

}  // namespace berth
