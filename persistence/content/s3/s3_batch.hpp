#pragma once

#include "persistence/content/content_store.hpp"
#include "persistence/content/s3/bucket.hpp"

namespace berth::s3 {

/// Makes a batch whose calls each act at once. S3's answers are durable, so no sync is shared.
std::unique_ptr<content_batch> make_batch(bucket& objects);

}  // namespace berth::s3
