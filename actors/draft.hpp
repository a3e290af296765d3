#pragma once

// What admission decides about a creation without the stores.

#include "actors/environment.hpp"

namespace berth {

/// The row that a request asks for, with its grant applied. Refuses what the principal may not
/// create, and what is past a limit.
upload draft_upload(const create_upload& request, const principal& who, const environment& env);

/// Checks the owner and sets the path, once a hook can no longer change the draft.
void complete_draft(upload& draft, const principal& who);

/// Checks that the parts are the principal's own, and gives the draft their length if all have one.
void add_parts(upload& draft, std::span<const snapshot> parts, const principal& who,
               const policy& limits);

void expect_metadata_fits(const upload& draft, const policy& limits);

/// Refuses unless the upload that has a draft's idempotency key came from the same request.
void expect_repeat(const upload& draft, const upload& first, const principal& who);

}  // namespace berth
