#include "persistence/content/filesystem/file_batch.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "persistence/content/filesystem/segment_writer.hpp"
#include "persistence/content/filesystem/staged_files.hpp"

namespace berth::on_disk {
namespace {

class file_batch final : public content_batch {
 public:
  file_batch(layout& files, trash& bins, journal& log)
      : files_(files), bins_(bins), journal_(log) {}

  void defer(const deferred_sync& work) override { writers_.push_back(&work.writer); }

  void publish(const upload& row) override {
    if (publish_if_quick(row)) return;
    const std::string name = source_name(row);
    if (digest_of(*read_file(*files_.open().staging, name, source_of(row).length)) != row.digest)
      fail(errc::content_conflict, "The staged content changed after it was verified.", name);
    rename_source(row);
  }

  bool publish_if_quick(const upload& row) override {
    journal_.expect_intact(row);
    const source& approved = source_of(row);
    const std::string name = source_name(row);
    const std::optional<file_status> found = files_.open().staging->status(name);
    // C11: checks can take long, and the source must still be what they saw.
    if (!is_untouched(approved, expect_length(found, name, approved.length))) return false;
    rename_source(row);
    return true;
  }

  void confirm(const upload& row) override {
    const std::string& name = row.id.text();
    expect_length(files_.open().published->status(name), name, source_of(row).length);
    sync_published_ = true;
  }

  void remove(const upload& row) override {
    auto& [staging, published] = files_.open();
    // Always sync both directories, since an earlier attempt may have removed names and died before
    // its sync.
    sync_staging_ = sync_published_ = true;
    unsynced_bins_.insert(trash::bin_of(row.id));
    std::vector<std::string> names = recorded_names(row);
    // The first writer, and the last one before the cleanup claim, may have left unrecorded files.
    const fencing_token previous{number_of(row.token) - 1};
    for (std::string name : {segment_name(row.id, creation_token), segment_name(row.id, previous),
                             assembly_name(row.id, previous)})
      if (!std::ranges::contains(names, name)) names.push_back(std::move(name));
    bins_.remove(row.id, *staging, names);
    if (may_have_published(row)) bins_.remove(row.id, *published, std::array{row.id.text()});
  }

  void remove_leftovers(const upload& row) override {
    bins_.remove(row.id, *files_.open().staging, leftover_names(row));
  }

  void commit() override {
    auto& [staging, published] = files_.open();
    const std::vector<segment_writer*> journaled = append_to_journal();
    std::vector<open_file*> files;
    for (segment_writer* writer : writers_) {
      if (std::ranges::contains(journaled, writer)) continue;
      sync_staging_ |= writer->needs_name_synced();
      if (open_file* unsynced = writer->await_data()) files.push_back(unsynced);
    }
    files_.disk().sync_all(files);
    if (sync_staging_) staging.sync();
    if (sync_published_) published.sync();
    for (const std::size_t bin : unsynced_bins_) bins_.sync(bin);
    if (sync_staging_ || !writers_.empty()) files_.expect_in_place(staging);
    if (sync_published_ || failed_syncs_before_publish_) files_.expect_in_place(published);
    if (failed_syncs_before_publish_)
      published.expect_no_failed_sync_since(*failed_syncs_before_publish_, "of a published file");
    for (const segment_writer* writer : writers_) writer->expect_name_intact();
    for (segment_writer* writer : writers_) writer->end_flush();
  }

 private:
  /// Returns the writers whose files need no sync, because the journal now has them.
  std::vector<segment_writer*> append_to_journal() {
    std::vector<segment_writer*> taken;
    std::vector<journal_record> records;
    for (segment_writer* writer : writers_) {
      // A replay could not tell someone else's file under the public name from a torn one of ours.
      if (!writer->fits_journal() || files_.open().published->status(writer->id().text())) continue;
      taken.push_back(writer);
      records.push_back(writer->read_record());
    }
    if (records.empty() || !journal_.append(records)) taken.clear();
    return taken;
  }

  void rename_source(const upload& row) {
    auto& [staging, published] = files_.open();
    const std::string name = source_name(row);
    if (!failed_syncs_before_publish_) failed_syncs_before_publish_ = published.failed_syncs();
    switch (staging->rename(name, *published, row.id.text())) {
      case rename_outcome::no_source:
        fail(errc::content_conflict, "The stored content is missing.", name);
      case rename_outcome::name_taken:
        fail(errc::content_conflict, "Other content has the public name.", row.id.text());
      case rename_outcome::renamed:
        sync_published_ |= !journal_.covers(name);
    }
  }

  layout& files_;
  trash& bins_;
  journal& journal_;
  std::vector<segment_writer*> writers_;
  std::set<std::size_t> unsynced_bins_;
  bool sync_staging_ = false;
  bool sync_published_ = false;
  std::optional<std::uint64_t> failed_syncs_before_publish_;
};

}  // namespace

std::unique_ptr<content_batch> make_batch(layout& files, trash& bins, journal& log) {
  return std::make_unique<file_batch>(files, bins, log);
}

}  // namespace berth::on_disk
