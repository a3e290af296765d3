#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace berth::bench {

enum class operation : std::uint8_t {
  upload,
  download,  ///< Each client has `stock` files of its own, since some servers lock a download.
  trickle,   ///< Each client keeps one request open for the whole time.
};

enum class dialect : std::uint8_t {
  tus,
  tus_with_upload,  ///< The request that creates an upload also carries its bytes.
  draft,
  put,
  s3,  ///< A PUT with an AWS signature. The key is `ACCESS_KEY:SECRET_KEY`.
};

/// One measurement against one server.
struct workload {
  std::string url;
  std::string key;
  /// The CA file for `https://`, or the directory of certificates for `actor://`.
  std::string trust;
  operation what = operation::upload;
  dialect speaks = dialect::tus;
  std::size_t clients = 1;
  std::uint64_t min_size = 4 << 10;
  std::uint64_t max_size = 32 << 10;
  /// Each file has one chunk size from this range.
  std::uint64_t min_chunk = std::numeric_limits<std::int64_t>::max();
  std::uint64_t max_chunk = std::numeric_limits<std::int64_t>::max();
  /// No transfer starts after so many, or after so long.
  std::uint64_t count = std::numeric_limits<std::uint64_t>::max();
  double seconds = 5;
  std::size_t stock = 8;
  /// Above 1, a file is sent in so many parts and concatenated.
  std::size_t parts = 1;
  bool checksums = false;
  /// Larger bodies are sent with `sendfile`. Others leave in one write with their header.
  std::uint64_t max_copied_bytes = 64 << 10;
  /// At most so many uploads, evenly spread, are read back and compared.
  std::size_t checked = 1000;
  /// Deletes the uploads in the end.
  bool remove = false;
  std::uint64_t seed = 1;
  /// The server's processes. Their children count too.
  std::vector<int> pids;
};

}  // namespace berth::bench
