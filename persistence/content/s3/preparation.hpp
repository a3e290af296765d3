#pragma once

// Gathers all of an upload's bytes in one direct run, so that its publish is a single
// CompleteMultipartUpload. Aborting the run then prevents a late publish.

#include <memory>
#include <optional>

#include "persistence/content/s3/backend.hpp"
#include "persistence/content/s3/manifest.hpp"

namespace berth::s3 {

/// Makes a source of `content`, or plans its relocation. It may be repeated, even while a stale
/// attempt runs: the same manifest puts the same bytes in each part.
source gather(const std::shared_ptr<backend>& shared, const upload& row, manifest content);

/// Completes a run, which makes it an object. Returns `parts_gone` if it is no longer open.
completion complete_run(bucket& objects, const run& recorded);

/// Turns the runs that are not direct into objects. Another attempt may be doing so too.
void close_runs(bucket& objects, const manifest& content);

/// Has S3 copy the objects that `runs` have become into `target`, which may be the first of them.
void copy_runs(backend& shared, const std::vector<run>& runs, run& target);

/// The run's parts as the bucket has them, or nothing if the run is not open there. Throws
/// `content_conflict` if they differ from the record.
std::optional<part_list> find_parts(bucket& objects, const run& recorded);

/// The objects that hold a prepared manifest without a direct run.
std::vector<piece> objects_of(const manifest& content);

}  // namespace berth::s3
