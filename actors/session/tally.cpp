#include "actors/session/tally.hpp"

#include "messages/tandem.hpp"

namespace berth {

tally::tally(std::string_view digest_state, std::span<const checksum_algorithm> algorithms)
    : digest_(digest_state) {
  for (const checksum_algorithm algorithm : algorithms) checksums_.emplace_back(algorithm);
}

void tally::enqueue(std::vector<bytes> group) {
  const std::scoped_lock lock(queueing_);
  groups_.push_back(std::move(group));
}

void tally::hash_next() {
  const std::scoped_lock turn(hashing_);
  std::unique_lock lock(queueing_);
  const std::vector<bytes> group = std::move(groups_.front());
  groups_.pop_front();
  lock.unlock();
  update(group);
}

void tally::update(std::span<const bytes> chunks) {
  update_in_tandem(digest_, views_of(chunks));
  update_checksums(chunks);
}

void tally::write_through(hashing_writer& writer, std::span<const bytes> chunks) {
  writer.write_and_hash(chunks, digest_);
  update_checksums(chunks);
}

void tally::update_checksums(std::span<const bytes> chunks) {
  for (running_checksum& each : checksums_)
    for (const bytes& chunk : chunks) each.update(chunk.view);
}

std::vector<checksum> tally::finish_checksums() {
  std::vector<checksum> found;
  found.reserve(checksums_.size());
  for (running_checksum& each : checksums_) found.push_back(each.finish());
  return found;
}

}  // namespace berth
