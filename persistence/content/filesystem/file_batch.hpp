#pragma once

#include <string>
#include <vector>

#include "persistence/content/content_store.hpp"
#include "persistence/content/filesystem/layout.hpp"
#include "persistence/content/filesystem/segment_writer.hpp"

namespace berth::on_disk {

/// Starts the write-back of all its files, syncs them together, then syncs each directory once.
class file_batch final : public content_batch {
 public:
  explicit file_batch(layout& files) : files_(files) {}

  flushed flush(content_writer& writer, after_flush next) override;
  void publish(const upload& row) override;
  void confirm(const upload& row) override;
  void remove(const upload& row) override;
  void commit() override;

 private:
  void note_published(const upload& row);

  layout& files_;
  std::vector<segment_writer*> writers_;
  /// Staged names that have served once the publish is durable.
  std::vector<std::string> spent_;
  bool sync_staging_ = false;
  bool sync_published_ = false;
  std::optional<std::uint64_t> failed_syncs_before_publish_;
};

}  // namespace berth::on_disk
