#pragma once

#include <cstdint>

#include "persistence/content/filesystem/file_system.hpp"

namespace berth::on_disk {

/// Keeps the disk busy while a file grows, so that the last sync is short and a large upload
/// holds only a few MiB of the page cache. Any failure is a failed sync.
class write_back {
 public:
  /// The file is durable up to `length`.
  explicit write_back(std::uint64_t length = 0)
      : started_(length), evicted_(length), synced_(length), paced_(length) {}

  /// The file has grown to `length`. Waits if the disk is too far behind. Beside much smaller
  /// uploads, it also pauses, and syncs the file now and then.
  void pace(open_file& file, std::uint64_t length);
  void start_rest(open_file& file, std::uint64_t length);
  /// Drops a file that has been synced from the page cache, unless it is small.
  void evict_rest(open_file& file);

 private:
  std::uint64_t started_;
  std::uint64_t evicted_;
  std::uint64_t synced_;
  std::uint64_t paced_;
};

}  // namespace berth::on_disk
