#pragma once

#include "persistence/content/content_store.hpp"
#include "persistence/content/s3/bucket.hpp"

namespace berth::s3 {

/// What S3 has answered is durable, so each call does all its work and there is nothing to share.
std::unique_ptr<content_batch> make_batch(bucket& objects);

}  // namespace berth::s3
