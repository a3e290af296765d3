#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "workload.hpp"

namespace berth::bench {

/// A file is a window on a ring of random bytes, so that sending it computes nothing.
struct sample {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::uint64_t chunk = 0;
  /// The `Upload-Checksum` of each chunk, if the workload has checksums.
  std::vector<std::string> checksums;
};

/// The files of a workload. The seed decides their sizes and content.
class corpus {
 public:
  explicit corpus(const workload& work);
  ~corpus();
  corpus(const corpus&) = delete;
  corpus& operator=(const corpus&) = delete;

  /// Files repeat after a while.
  const sample& at(std::uint64_t index) const { return files_[index % files_.size()]; }

  /// The file's bytes from `offset` on: `limit` of them, or fewer where the ring wraps.
  std::string_view slice(const sample& file, std::uint64_t offset, std::uint64_t limit) const;
  bool matches(const sample& file, std::uint64_t offset, std::string_view content) const;

  /// The ring as a file, and a slice's place in it, for `sendfile`.
  int descriptor() const { return descriptor_; }
  std::int64_t position_of(std::string_view slice) const { return slice.data() - ring_; }

 private:
  void add_checksums(sample& file) const;

  int descriptor_;
  char* ring_ = nullptr;
  std::vector<sample> files_;
};

}  // namespace berth::bench
