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

/// Plans the move of the direct run with which `content` starts, and does not touch that run yet.
publication plan_relocation(bucket& objects, const upload& row, manifest content);

/// Carries out the row's plan, and gives its content with no direct run. It may be repeated.
manifest relocate(backend& shared, const upload& row);

}  // namespace berth::s3
