#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <span>
#include <vector>

#include "base/bytes.hpp"
#include "base/digest.hpp"

namespace berth {

/// Computes the upload's SHA-256 and the request's checksums over the bytes of one writer. Only
/// `enqueue` and `hash_next` may be called while a group of chunks is queued or being hashed.
class stream_hasher {
 public:
  stream_hasher(std::string_view digest_state, std::span<const checksum_algorithm> algorithms);

  /// For each `enqueue`, some thread calls `hash_next`. Those calls hash the groups in order.
  void enqueue(std::vector<bytes> group);
  void hash_next();

  /// Hashes the chunks, and runs `work` meanwhile: see `update_during`.
  void update(std::span<const bytes> chunks, const std::function<void()>& work = [] {});
  std::string digest_state() const { return digest_.save(); }
  bool has_checksums() const { return !checksums_.empty(); }
  std::vector<checksum> finish_checksums();

 private:
  running_digest digest_;
  std::vector<running_checksum> checksums_;
  std::mutex hashing_;
  std::mutex queueing_;
  std::list<std::vector<bytes>> groups_;
};

}  // namespace berth
