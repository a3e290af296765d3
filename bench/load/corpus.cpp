#include "corpus.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <span>
#include <system_error>

#include "base/digest.hpp"
#include "base/encoding.hpp"

namespace berth::bench {
namespace {

// No multiple of a usual chunk size, so a chunk that is stored in the wrong place shows.
constexpr std::uint64_t ring_bytes = std::uint64_t{8191} * 4096;
constexpr std::uint64_t ring_words = ring_bytes / sizeof(std::uint64_t);

}  // namespace

corpus::corpus(const workload& work) : descriptor_(memfd_create("corpus", MFD_CLOEXEC)) {
  void* memory = MAP_FAILED;
  if (descriptor_ >= 0 && ftruncate(descriptor_, ring_bytes) == 0)
    memory = mmap(nullptr, ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "corpus");
  ring_ = static_cast<char*>(memory);

  std::mt19937_64 random(work.seed);
  for (auto& word : std::span(static_cast<std::uint64_t*>(memory), ring_words)) word = random();

  auto between = [&](std::uint64_t low, std::uint64_t high) {
    return low + random() % (high - low + 1);
  };
  files_.resize(work.checksums ? work.clients : 65'536);
  for (auto& file : files_) {
    file.start = between(0, ring_bytes - 1);
    file.size = between(work.min_size, work.max_size);
    file.chunk = between(work.min_chunk, work.max_chunk);
    if (work.checksums) add_checksums(file);
  }
}

corpus::~corpus() {
  munmap(ring_, ring_bytes);
  close(descriptor_);
}

std::string_view corpus::slice(const sample& file, std::uint64_t offset,
                               std::uint64_t limit) const {
  auto position = (file.start + offset) % ring_bytes;
  return {ring_ + position, std::min({limit, file.size - offset, ring_bytes - position})};
}

bool corpus::matches(const sample& file, std::uint64_t offset, std::string_view content) const {
  if (offset + content.size() > file.size) return false;
  while (!content.empty()) {
    auto expected = slice(file, offset, content.size());
    if (!content.starts_with(expected)) return false;
    content.remove_prefix(expected.size());
    offset += expected.size();
  }
  return true;
}

void corpus::add_checksums(sample& file) const {
  for (std::uint64_t offset = 0; offset < file.size;) {
    running_checksum sum(checksum_algorithm::sha1);
    for (auto end = std::min(file.size, offset + file.chunk); offset < end;) {
      auto piece = slice(file, offset, end - offset);
      sum.update(piece);
      offset += piece.size();
    }
    file.checksums.push_back("sha1 " + to_base64(sum.finish().value));
  }
}

}  // namespace berth::bench
