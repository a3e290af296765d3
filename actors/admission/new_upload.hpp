#pragma once

// The checks of a new upload that need neither the database nor the storage.

#include "actors/environment.hpp"

namespace berth {

/// Returns the row that a request asks for, with its grant applied. Throws if the principal may not
/// create that upload, or if it exceeds a limit.
upload propose_upload(const create_upload& request, const principal& who, const environment& env);

/// Checks the owner and sets the path, once a hook can no longer change the proposal.
void complete_proposal(upload& proposal, const principal& who);

/// Checks that the principal may join these parts. If every part has a length, sets the proposal's
/// length to their sum.
void add_parts(upload& proposal, std::span<const snapshot> parts, const principal& who,
               const policy& limits);

void expect_metadata_fits(const upload& proposal, const policy& limits);

/// Refuses unless the upload that has a proposal's idempotency key came from the same request.
void expect_repeat(const upload& proposal, const upload& first, const principal& who);

}  // namespace berth
