#pragma once

#include <atomic>

#include "actors/environment.hpp"

namespace berth {

/// Whether a staged name can never count again. `row` is null if there is none, and was read after
/// the name was listed. Age alone proves nothing.
bool is_stray(const content_store& content, const upload* row, const staged_name& name);

/// Blocks. Removes the stray names of the staging area, until it is through or `stop` is set.
/// The first pass after a start leaves names that have no row. A database that is older by a moment
/// cannot always be told from the right one, and a short run on it must remove no newer upload.
void reconcile(const environment& env, bool is_first_pass, const std::atomic<bool>& stop);

}  // namespace berth
