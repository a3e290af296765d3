#include "actors/session/stream_hasher.hpp"

#include "base/paired_hasher.hpp"

namespace berth {

stream_hasher::stream_hasher(std::string_view digest_state,
                             std::span<const checksum_algorithm> algorithms)
    : digest_(digest_state) {
  for (const checksum_algorithm algorithm : algorithms) checksums_.emplace_back(algorithm);
}

void stream_hasher::enqueue(std::vector<bytes> group) {
  const std::scoped_lock lock(queueing_);
  groups_.push_back(std::move(group));
}

void stream_hasher::hash_next() {
  const std::scoped_lock turn(hashing_);
  std::unique_lock lock(queueing_);
  const std::vector<bytes> group = std::move(groups_.front());
  groups_.pop_front();
  lock.unlock();
  update(group);
}

void stream_hasher::update(std::span<const bytes> chunks, const std::function<void()>& work) {
  update_during(digest_, views_of(chunks), work);
  for (running_checksum& each : checksums_)
    for (const bytes& chunk : chunks) each.update(chunk.view);
}

std::vector<checksum> stream_hasher::finish_checksums() {
  std::vector<checksum> found;
  found.reserve(checksums_.size());
  for (running_checksum& each : checksums_) found.push_back(each.finish());
  return found;
}

}  // namespace berth
