#pragma once

#include <atomic>

#include "actors/environment.hpp"

namespace berth {

/// Whether no row will ever use a staged name. `row` is null if there is none, and was read after
/// the name was listed. The age of a name plays no part.
bool is_stray(const content_store& content, const upload* row, const staged_name& name);

/// Blocks. Removes what no row uses from the staging area, until it is through or `stop` is set.
/// The first pass after a start leaves names that have no row. The server may have been started by
/// mistake on a slightly older copy of the database, and must not remove the newer uploads at once.
void reconcile(const environment& env, bool is_first_pass, const std::atomic<bool>& stop);

}  // namespace berth
