#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "persistence/content/content_store.hpp"

namespace berth {

struct s3_options {
  /// A URL. If it is empty, berth uses `AWS_ENDPOINT_URL_S3`, `AWS_ENDPOINT_URL`, or else AWS.
  std::string endpoint;
  /// If it is empty: `AWS_REGION`, `AWS_DEFAULT_REGION`, the profile's region, or `us-east-1`.
  std::string region;
  /// Downloads are redirected to presigned URLs.
  bool redirect_downloads = false;
  /// Checks read the content before it is published, so it must be an object by then.
  bool checks_read_source = false;
  /// The memory that all uploads together may use to buffer parts.
  std::uint64_t buffer_bytes = std::uint64_t{128} << 20;
  /// A request fails after so long without progress.
  duration timeout = std::chrono::seconds{30};
};

struct content_options {
  /// The space that a filesystem keeps free. By default 5% of it, and at most 10 GiB.
  std::optional<std::uint64_t> keep_free;
  s3_options s3;
};

/// `location` is `s3://BUCKET[/PREFIX]`, `file:///DIRECTORY`, or a directory's path. Anything else
/// throws `invalid_request`. The storage itself is not touched yet: see `content_store::store_id`.
std::unique_ptr<content_store> open_content_store(const std::string& location,
                                                  const content_options& options = {});

}  // namespace berth
