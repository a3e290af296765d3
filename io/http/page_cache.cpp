#include "io/http/page_cache.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace berth::http {
namespace {

constexpr std::size_t smallest_page_bytes = 4096;
/// Covers two pieces, and the 8 MiB that the kernel reads ahead on some devices.
constexpr std::size_t hot_window_bytes = (2 * max_cached_piece_bytes) + (std::size_t{8} << 20);
/// Without `cachestat`, a loop tries to read so much of a file's end without asking first.
constexpr std::size_t small_end_bytes = std::size_t{128} << 10;
/// The C library does not know this call of Linux 6.5 yet.
constexpr long cachestat_call = 451;

std::size_t page_bytes() {
  static const auto size = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  return size;
}

std::size_t pages_in(std::uint64_t offset, std::size_t size) {
  return (((offset % page_bytes()) + size - 1) / page_bytes()) + 1;
}

ssize_t read_without_waiting(int file, std::uint64_t offset, std::span<char> buffer) {
  const iovec target{.iov_base = buffer.data(), .iov_len = buffer.size()};
  return ::preadv2(file, &target, 1, static_cast<off_t>(offset), RWF_NOWAIT);
}

/// A read far beyond the end touches no storage, and fails only if the flag is not supported.
bool can_read_without_waiting(int file) {
  std::array<char, 1> byte{};
  return read_without_waiting(file, std::uint64_t{1} << 62, byte) == 0;
}

/// Whether a range is cached or on its way into the cache. Asking starts no read.
bool is_present(int file, std::uint64_t offset, std::size_t size) {
  const std::array<std::uint64_t, 2> range{offset, size};
  std::array<std::uint64_t, 5> counts{};  // The first is that of the cached pages.
  if (::syscall(cachestat_call, file, range.data(), counts.data(), 0) == 0)
    return counts.front() == pages_in(offset, size);
  return size <= small_end_bytes || is_cached(file, offset, size);
}

}  // namespace

// Recording an access time can wait for the file system's journal. Only a file's owner may turn
// that off, or ask what is cached.
hot_file_check::hot_file_check(int file, std::uint64_t length)
    : file_(file), length_(length), is_hot_(::fcntl(file, F_SETFL, O_NOATIME) == 0) {}

bool hot_file_check::is_hot_at(std::uint64_t offset) {
  if (!is_hot_ || offset < next_check_at_) return is_hot_;
  next_check_at_ = offset + max_cached_piece_bytes;
  is_hot_ = is_present(file_, offset, std::min<std::uint64_t>(length_ - offset, hot_window_bytes));
  return is_hot_;
}

bool read_cached(int file, std::uint64_t offset, std::span<char> buffer) {
  return read_without_waiting(file, offset, buffer) == std::ssize(buffer);
}

/// `cachestat` would need no mapping, but it also counts pages that are still being read.
bool is_cached(int file, std::uint64_t offset, std::size_t size) {
  if (size > hot_window_bytes || !can_read_without_waiting(file)) return false;
  const std::size_t skew = offset % page_bytes();
  const std::size_t length = skew + size;
  void* mapping =
      ::mmap(nullptr, length, PROT_NONE, MAP_SHARED, file, static_cast<off_t>(offset - skew));
  if (mapping == MAP_FAILED) return false;
  std::array<unsigned char, (hot_window_bytes / smallest_page_bytes) + 1> pages{};
  const bool is_known = ::mincore(mapping, length, pages.data()) == 0;
  ::munmap(mapping, length);
  return is_known && std::ranges::all_of(std::span(pages).first(pages_in(offset, size)),
                                         [](unsigned char page) { return (page & 1U) != 0; });
}

}  // namespace berth::http
