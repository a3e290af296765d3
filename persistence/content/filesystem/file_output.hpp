#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <boost/core/noncopyable.hpp>
#include "base/bytes.hpp"

namespace berth {

/// The writes to one descriptor. Large ones bypass the page cache, which costs nearly as much CPU
/// as hashing. A lone file on a slow disk uses the cache, since only write-back keeps the disk's
/// queue full for one writer. Calls give false and set `errno` on failure.
class file_output : boost::noncopyable {
 public:
  explicit file_output(int descriptor) : descriptor_(descriptor) {}
  ~file_output();

  /// Writes the chunks at `offset`. It may hold back the last bytes, if they do not fill a block.
  bool write(std::uint64_t offset, std::span<const bytes> chunks);
  /// Writes what is held back.
  bool flush();

 private:
  bool should_bypass(std::uint64_t offset, std::span<const bytes> chunks);
  bool write_uncached(std::span<const bytes> chunks);

  int descriptor_;
  bool takes_large_writes_ = false;
  int slow_writes_ = 0;
  /// The offset in the file of the bytes that are held back.
  std::uint64_t offset_ = 0;
  std::string held_;
};

/// Reads whole blocks into a large, aligned buffer, bypassing the page cache. Returns how many
/// bytes it read, which may be none. The caller reads the rest in the usual way, and so finds any
/// error.
std::size_t read_uncached(int descriptor, std::uint64_t offset, std::span<char> buffer);

/// Has the kernel run `fdatasync` on the files side by side, so that they share the flushes of the
/// disk's cache. False, with `errno` set, if one failed.
bool sync_at_once(std::span<const int> descriptors);

}  // namespace berth
