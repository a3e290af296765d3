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

ssize_t read_without_waiting(int file, std::uint64_t offset, std::span<char> buffer) {
  const iovec target{.iov_base = buffer.data(), .iov_len = buffer.size()};
  return ::preadv2(file, &target, 1, static_cast<off_t>(offset), RWF_NOWAIT);
}

/// A read far beyond the end touches no storage, and fails only if the flag is not supported.
bool can_read_without_waiting(int file) {
  std::array<char, 1> byte{};
  return read_without_waiting(file, std::uint64_t{1} << 62, byte) == 0;
}

}  // namespace

bool prepare_cached_reads(int file) {
  return ::fcntl(file, F_SETFL, O_NOATIME) == 0;
}

bool read_cached(int file, std::uint64_t offset, std::span<char> buffer) {
  return read_without_waiting(file, offset, buffer) == std::ssize(buffer);
}

/// `cachestat` would need no mapping, but it also counts pages that are still being read.
bool is_cached(int file, std::uint64_t offset, std::size_t size) {
  if (size > max_cache_query_bytes || !can_read_without_waiting(file)) return false;
  static const auto page_bytes = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const std::size_t skew = offset % page_bytes;
  const std::size_t length = skew + size;
  void* mapping =
      ::mmap(nullptr, length, PROT_NONE, MAP_SHARED, file, static_cast<off_t>(offset - skew));
  if (mapping == MAP_FAILED) return false;
  std::array<unsigned char, (max_cache_query_bytes / smallest_page_bytes) + 1> pages{};
  const bool is_known = ::mincore(mapping, length, pages.data()) == 0;
  ::munmap(mapping, length);
  return is_known && std::ranges::all_of(std::span(pages).first(((length - 1) / page_bytes) + 1),
                                         [](unsigned char page) { return (page & 1U) != 0; });
}

}  // namespace berth::http
