#include "persistence/content/filesystem/file_output.hpp"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <new>
#include <utility>
#include <vector>

namespace berth {
namespace {

constexpr std::size_t large_write_bytes = std::size_t{128} << 10;
/// Smaller reads use the page cache, where small files stay after their upload.
constexpr std::size_t large_read_bytes = std::size_t{512} << 10;
/// A disk counts as slow after this many direct writes in a row at less than 1 GB/s.
constexpr int slow_write_limit = 8;

std::atomic<int> files_with_large_writes = 0;

bool write_all(int descriptor, std::uint64_t offset, std::span<const bytes> chunks) {
  std::array<iovec, 64> pieces{};
  // This counts the bytes at the start of `chunks` that have already been written.
  std::size_t skip = 0;
  for (;;) {
    for (; !chunks.empty() && skip >= chunks.front().view.size(); chunks = chunks.subspan(1))
      skip -= chunks.front().view.size();
    if (chunks.empty()) return true;
    const std::size_t count = std::min(chunks.size(), pieces.size());
    for (std::size_t i = 0; i < count; ++i) {
      const std::string_view rest = chunks[i].view.substr(i == 0 ? skip : 0);
      pieces[i] = {.iov_base = const_cast<char*>(rest.data()), .iov_len = rest.size()};
    }
    const ssize_t written = TEMP_FAILURE_RETRY(
        ::pwritev(descriptor, pieces.data(), static_cast<int>(count), static_cast<off_t>(offset)));
    if (written < 0) return false;
    offset += written;
    skip += written;
  }
}

bool write_all(int descriptor, std::uint64_t offset, std::string_view content) {
  return write_all(descriptor, offset, std::array{bytes{.view = content}});
}

bytes aligned_copy(std::string_view blocks) {
  const std::shared_ptr<char> copy(
      static_cast<char*>(::operator new(blocks.size(), std::align_val_t{disk_block_bytes})),
      [](char* memory) { ::operator delete(memory, std::align_val_t{disk_block_bytes}); });
  std::ranges::copy(blocks, copy.get());
  return {.owner = copy, .view = {copy.get(), blocks.size()}};
}

/// Whether the chunk's address and its offset in the file are at the same place within a block.
bool is_aligned(std::uint64_t offset, const bytes& chunk) {
  return (reinterpret_cast<std::uintptr_t>(chunk.view.begin()) - offset) % disk_block_bytes == 0;
}

/// Returns the blocks at an address that is aligned for `O_DIRECT`, and copies them if needed.
bytes aligned(std::string_view blocks) {
  return is_aligned(0, {.view = blocks}) ? bytes{.view = blocks} : aligned_copy(blocks);
}

/// Writes whole, aligned blocks. It uses the page cache if the file system refuses `O_DIRECT`.
bool write_direct(int descriptor, std::uint64_t offset, std::span<const bytes> blocks) {
  ::fcntl(descriptor, F_SETFL, O_DIRECT);
  const bool written = write_all(descriptor, offset, blocks);
  ::fcntl(descriptor, F_SETFL, 0);
  return written || (errno == EINVAL && write_all(descriptor, offset, blocks));
}

}  // namespace

std::size_t read_uncached(int descriptor, std::uint64_t offset, std::span<char> buffer) {
  const std::size_t size = buffer.size() - (buffer.size() % disk_block_bytes);
  if (size < large_read_bytes || offset % disk_block_bytes != 0 ||
      !is_aligned(0, {.view = {buffer.data(), size}}))
    return 0;
  ::fcntl(descriptor, F_SETFL, O_DIRECT);
  const ssize_t count = ::pread(descriptor, buffer.data(), size, static_cast<off_t>(offset));
  ::fcntl(descriptor, F_SETFL, 0);
  return std::max<ssize_t>(count, 0);
}

file_output::~file_output() {
  if (takes_large_writes_) --files_with_large_writes;
}

bool file_output::write(std::uint64_t offset, std::span<const bytes> chunks) {
  if (!should_bypass(offset, chunks)) return flush() && write_all(descriptor_, offset, chunks);
  if (offset != offset_ + held_.size()) {
    if (!flush()) return false;
    offset_ = offset;
  }
  const auto began = std::chrono::steady_clock::now();
  if (!write_uncached(chunks)) {
    held_.clear();
    return false;
  }
  const std::chrono::nanoseconds allowed(offset_ - offset);
  slow_writes_ = std::chrono::steady_clock::now() - began > allowed ? slow_writes_ + 1 : 0;
  return true;
}

bool file_output::should_bypass(std::uint64_t offset, std::span<const bytes> chunks) {
  std::size_t aligned_bytes = 0;
  for (const bytes& chunk : chunks) {
    if (is_aligned(offset, chunk)) aligned_bytes += chunk.view.size();
    offset += chunk.view.size();
  }
  if (aligned_bytes < large_write_bytes) return false;
  if (!std::exchange(takes_large_writes_, true)) ++files_with_large_writes;
  return files_with_large_writes > 1 || slow_writes_ < slow_write_limit;
}

bool file_output::flush() {
  const std::string content = std::exchange(held_, {});
  return write_all(descriptor_, std::exchange(offset_, offset_ + content.size()), content);
}

bool file_output::write_uncached(std::span<const bytes> chunks) {
  std::vector<bytes> blocks;
  std::uint64_t size = 0;
  for (const bytes& chunk : chunks) {
    std::string_view rest = chunk.view;
    const std::size_t missing = -(offset_ + held_.size()) % disk_block_bytes;
    held_ += rest.substr(0, missing);
    if (rest.size() < missing) continue;
    rest.remove_prefix(missing);
    if (held_.size() == disk_block_bytes) {  // Two chunks meet in this block.
      blocks.push_back(aligned_copy(std::exchange(held_, {})));
      size += disk_block_bytes;
    } else if (!flush()) {  // The write began in the middle of this block.
      return false;
    }
    const std::size_t whole = rest.size() - (rest.size() % disk_block_bytes);
    if (whole > 0) blocks.push_back(aligned(rest.substr(0, whole)));
    size += whole;
    held_ = rest.substr(whole);
  }
  return write_direct(descriptor_, std::exchange(offset_, offset_ + size), blocks);
}

}  // namespace berth
