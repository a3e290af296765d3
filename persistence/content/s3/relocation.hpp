#pragma once

// Moves a direct run into staging, for checks that were switched on after the upload began.
//
// S3 cannot read or copy the parts of an open multipart upload, and completes one only at its own
// key. So the run is completed at the public key, copied, and removed from there at once.
//
// The plan is committed in the row before any of that. From then on no node publishes the run, and
// whichever node has the row finishes or cleans up the move. The object that is published later is
// marked, so that a node that wakes from a pause does not take it for the run.

#include "persistence/content/s3/backend.hpp"
#include "persistence/content/s3/manifest.hpp"

namespace berth::s3 {

/// For content that starts with a direct run. It leaves that run as it is.
publication plan_relocation(bucket& objects, const upload& row, manifest content);

/// Carries out the row's plan, and gives its content with no direct run. Repeatable.
manifest relocate(backend& shared, const upload& row);

}  // namespace berth::s3
