#include "io/cli/transfer/file_hasher.hpp"

#include <algorithm>
#include <vector>

#include "base/digest.hpp"

namespace berth::cli {
namespace {

constexpr std::uint64_t hasher_lead_bytes = std::uint64_t{128} << 20;
constexpr std::uint64_t hasher_step_bytes = std::uint64_t{256} << 10;

}  // namespace

file_hasher::file_hasher(const local_file& file, std::uint64_t size)
    : size_(size),
      allowed_(hasher_lead_bytes),
      digest_(std::async(std::launch::async, [this, &file] { return hash(file); })) {}

file_hasher::~file_hasher() {
  abandoned_ = true;
  allow(size_);
}

void file_hasher::allow(std::uint64_t bytes) {
  allowed_ += bytes;
  allowed_.notify_one();
}

std::string file_hasher::finish() {
  allow(size_);
  return digest_.get();
}

std::string file_hasher::hash(const local_file& file) {
  running_digest digest;
  std::vector<char> buffer;
  for (std::uint64_t offset = 0; offset < size_ && !abandoned_; offset += buffer.size()) {
    for (auto limit = allowed_.load(); limit <= offset; limit = allowed_) allowed_.wait(limit);
    buffer.resize(std::min(hasher_step_bytes, size_ - offset));
    file.read_at(offset, buffer);
    digest.update({buffer.data(), buffer.size()});
  }
  return digest.value();
}

}  // namespace berth::cli
