#pragma once

#include "persistence/content/content_store.hpp"
#include "persistence/content/s3/bucket.hpp"

namespace berth::s3 {

/// Makes a batch whose calls each act at once. S3's answers are durable, so no sync is shared.
std::unique_ptr<content_batch> make_batch(bucket& objects);

/// Whether an interrupted writer or finisher may have left names that the row does not record.
bool may_have_strays(const upload& row);

}  // namespace berth::s3
