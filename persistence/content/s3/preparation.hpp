#pragma once

// Gathers all of an upload's bytes in one direct run, so that its publish is a single Complete,
// which an abort can forestall.

#include <memory>
#include <optional>
#include <span>

#include "persistence/content/s3/backend.hpp"
#include "persistence/content/s3/manifest.hpp"

namespace berth::s3 {

/// Whether the row's source has a direct run that must be relocated, or that is being relocated.
bool needs_preparing(const backend& shared, const upload& row);

/// Repeatable, also beside a stale attempt: the same manifest puts the same bytes in each part.
prepared prepare_upload(const std::shared_ptr<backend>& shared, const upload& row);

/// Reads the parts, since only that gives the digest of the whole.
prepared prepare_concatenation(const std::shared_ptr<backend>& shared, const upload& row,
                               std::span<const snapshot> parts);

/// Has S3 copy the objects that `runs` have become into `target`, which may be the first of them.
void copy_runs(backend& shared, const std::vector<run>& runs, run& target);

/// The run's parts as the bucket has them, or nothing if the run is not open there. Throws
/// `content_conflict` if they differ from the record.
std::optional<part_list> find_parts(bucket& objects, const run& recorded);

/// The objects that hold a prepared manifest without a direct run.
std::vector<piece> objects_of(const manifest& content);

}  // namespace berth::s3
