#pragma once

#include <memory>
#include <string>

#include "persistence/content/content_store.hpp"
#include "persistence/content/filesystem/journal_file.hpp"
#include "persistence/content/filesystem/layout.hpp"
#include "persistence/content/filesystem/write_back.hpp"

namespace berth::on_disk {

/// Appends to the last segment of an upload. After `flush`, the batch calls `await_data`, syncs,
/// and calls `end_flush`. If the batch fails before that, the writer refuses all further work.
class segment_writer final : public content_writer {
 public:
  segment_writer(shared_directory& staging, const upload& row, bool may_use_journal);

  void write(std::span<const bytes> chunks) override;
  void undo() override;
  flushed flush(content_batch& batch, after_flush next) override;
  bool closes_at_once() const override { return !file_; }

  /// Whether a record in the journal can take the place of this flush's syncs.
  bool fits_journal() const { return fits_journal_; }
  const upload_id& id() const { return id_; }
  journal_record read_record();
  /// Waits for the write-back. Returns the file if it needs a sync before `end_flush`, else null.
  open_file* await_data();
  /// The staging directory must be synced before `end_flush`.
  bool needs_name_synced() const { return !name_is_durable_; }
  void expect_name_intact() const;
  void end_flush();

 private:
  enum class phase : std::uint8_t { ready, write_failed, in_doubt, closed };

  void create_segment(const upload& row);
  /// Throws unless the file has the expected length (C4). Notes if another program has modified it.
  void check_file(const std::optional<file_status>& found);
  void open();
  void expect_phase(phase expected) const;

  shared_directory& staging_;
  /// The segments as of the last flush. A new segment is listed here as soon as it is created.
  staging staged_;
  upload_id id_;
  bool may_use_journal_;
  bool fits_journal_ = false;
  std::string name_;
  std::uint64_t length_ = 0;
  std::unique_ptr<open_file> file_;
  write_back write_back_;
  phase phase_ = phase::ready;
  after_flush next_ = after_flush::checkpoint;
  bool needs_sync_ = false;
  bool name_is_durable_ = true;
  std::uint64_t failed_syncs_before_creation_ = 0;
};

}  // namespace berth::on_disk

struct berth::deferred_sync {
  on_disk::segment_writer& writer;
};
