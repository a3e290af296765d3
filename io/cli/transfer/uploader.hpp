#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/cli/target.hpp"
#include "io/cli/transfer/local_file.hpp"
#include "io/cli/transfer/progress_bar.hpp"
#include "io/cli/transfer/resume_journal.hpp"
#include "messages/ids.hpp"
#include "messages/metadata.hpp"

namespace berth::cli {

/// If the earlier uploads of a file have ended, a resumed command tries at most so many new keys.
inline constexpr int most_fresh_starts = 100;

struct upload_plan {
  /// How many parts of one large file are sent at once.
  std::uint64_t parallel = 1;
  /// The most bytes in one request.
  std::uint64_t chunk_bytes = UINT64_MAX;
  /// How long to go on trying without progress.
  duration retry_for{};
  /// The user for whom uploads are created. If it is empty, the credential decides.
  std::string owner;
};

struct upload_job {
  local_file& file;
  /// The file can be read at any offset, and again.
  bool seekable = false;
  upload_metadata metadata;
  /// An idempotency key that is the same when a killed command is run again on an unchanged file.
  std::string key;
};

struct upload_receipt {
  std::string url;
  std::uint64_t size = 0;
  /// The raw bytes of the digest.
  std::string sha256;
};

/// Sends files over one protocol, one after another. Each thread has its own.
class uploader {
 public:
  virtual ~uploader() = default;
  /// Uploads one file, and returns once it is READY with the digest of the bytes that were read.
  /// Otherwise it throws `failure`.
  virtual upload_receipt upload(const upload_job& job) = 0;
};

std::unique_ptr<uploader> make_tus_uploader(const server_access& server, const upload_plan& plan,
                                            progress_bar& progress, resume_journal& journal);

}  // namespace berth::cli
