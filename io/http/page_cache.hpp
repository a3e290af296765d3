#pragma once

// How an event loop uses a file without waiting for its storage.

#include <cstdint>
#include <span>

namespace berth::http {

/// The most bytes that a loop sends in one call.
inline constexpr std::size_t max_cached_piece_bytes = std::size_t{2} << 20;

/// Decides whether a loop may go on reading a file, from front to back.
///
/// Even a read that does not wait makes the kernel ask the storage, for missing bytes and for those
/// that it reads ahead, and asking a saturated device blocks. So a file is hot only while it is
/// cached far beyond the next piece, or to its end.
class hot_file_check {
 public:
  hot_file_check(int file, std::uint64_t length);

  bool is_hot_at(std::uint64_t offset);

 private:
  int file_;
  std::uint64_t length_;
  std::uint64_t next_check_at_ = 0;
  bool is_hot_;
};

/// Fills all of `buffer` from the page cache. Returns false if that could mean waiting, which is
/// always so on file systems that may ask a server even about cached bytes, such as NFS and FUSE.
bool read_cached(int file, std::uint64_t offset, std::span<char> buffer);

/// Whether `read_cached` would succeed, for a range of a hot file. It copies nothing.
bool is_cached(int file, std::uint64_t offset, std::size_t size);

}  // namespace berth::http
