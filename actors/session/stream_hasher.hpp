#pragma once

#include <list>
#include <mutex>
#include <span>
#include <vector>

#include "persistence/content/content_store.hpp"

namespace berth {

/// What is computed over a writer's bytes. Workers take its groups in turn, so that the next one's
/// worker can stand ready. All else is for a moment when no group is left.
class stream_hasher {
 public:
  stream_hasher(std::string_view digest_state, std::span<const checksum_algorithm> algorithms);

  /// One call of `hash_next`, on any thread, follows each of these.
  void enqueue(std::vector<bytes> group);
  void hash_next();

  void update(std::span<const bytes> chunks);
  /// Like `update`, and writes the chunks too.
  void write_through(hashing_writer& writer, std::span<const bytes> chunks);
  std::string digest_state() const { return digest_.save(); }
  bool has_checksums() const { return !checksums_.empty(); }
  std::vector<checksum> finish_checksums();

 private:
  void update_checksums(std::span<const bytes> chunks);

  running_digest digest_;
  std::vector<running_checksum> checksums_;
  std::mutex hashing_;
  std::mutex queueing_;
  std::list<std::vector<bytes>> groups_;
};

}  // namespace berth
