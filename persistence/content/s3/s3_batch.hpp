#pragma once

#include "persistence/content/content_store.hpp"
#include "persistence/content/s3/bucket.hpp"

namespace berth::s3 {

/// What S3 has answered is durable, so each call does all its work and there is nothing to share.
std::unique_ptr<content_batch> make_batch(bucket& objects);

/// Whether an interrupted writer or finisher may have left names that the row does not record.
bool may_have_strays(const upload& row);

}  // namespace berth::s3
