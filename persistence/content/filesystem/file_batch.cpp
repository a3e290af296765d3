#include "persistence/content/filesystem/file_batch.hpp"

#include "base/result.hpp"
#include "persistence/content/filesystem/segment_writer.hpp"
#include "persistence/content/filesystem/staged_files.hpp"

namespace berth::on_disk {
namespace {

class file_batch final : public content_batch {
 public:
  explicit file_batch(layout& files) : files_(files) {}

  void defer(const deferred_sync& work) override {
    writers_.push_back(&work.writer);
    sync_staging_ |= work.writer.needs_name_synced();
  }

  void publish(const upload& row) override {
    auto& [staging, published] = files_.open();
    const source& approved = source_of(row);
    const std::string name = source_name(row);
    // C11: checks can take long, and the source must still be what they saw.
    if (!is_untouched(approved, expect_length(staging->status(name), name, approved.length)) &&
        digest_of(*read_file(*staging, name, approved.length)) != row.digest)
      fail(errc::content_conflict, "The staged content changed after it was verified.", name);
    if (!failed_syncs_before_publish_) failed_syncs_before_publish_ = published.failed_syncs();
    switch (staging->rename(name, *published, row.id.text())) {
      case rename_outcome::no_source:
        fail(errc::content_conflict, "The stored content is missing.", name);
      case rename_outcome::name_taken:
        fail(errc::content_conflict, "Other content has the public name.", row.id.text());
      case rename_outcome::renamed:
        mark_published(row);
    }
  }

  void confirm(const upload& row) override {
    const std::string& name = row.id.text();
    expect_length(files_.open().published->status(name), name, source_of(row).length);
    mark_published(row);
  }

  void remove(const upload& row) override {
    auto& [staging, published] = files_.open();
    // Always sync both directories, since an earlier attempt may have removed names and died before
    // its sync.
    sync_staging_ = sync_published_ = true;
    for (const std::string& name : recorded_names(row)) staging->remove(name);
    // The first writer, and the last one before the cleanup claim, may have left unrecorded files.
    const fencing_token previous{number_of(row.token) - 1};
    staging->remove(segment_name(row.id, creation_token));
    staging->remove(segment_name(row.id, previous));
    staging->remove(assembly_name(row.id, previous));
    if (may_have_published(row)) published->remove(row.id.text());
  }

  void commit() override {
    auto& [staging, published] = files_.open();
    std::vector<open_file*> files;
    for (segment_writer* writer : writers_)
      if (open_file* unsynced = writer->await_data()) files.push_back(unsynced);
    files_.disk().sync_all(files);
    if (sync_staging_) staging.sync();
    if (sync_published_) published.sync();
    if (sync_staging_ || !writers_.empty()) files_.expect_in_place(staging);
    if (sync_published_) files_.expect_in_place(published);
    if (failed_syncs_before_publish_)
      published.expect_no_failed_sync_since(*failed_syncs_before_publish_, "of a published file");
    for (const segment_writer* writer : writers_) writer->expect_name_intact();
    for (segment_writer* writer : writers_) writer->end_flush();
    // If a removal fails, reconciliation removes the file later.
    for (const std::string& name : obsolete_)
      (void)catch_failure([&] { files_.open().staging->remove(name); });
  }

 private:
  void mark_published(const upload& row) {
    sync_published_ = true;
    const std::string moved = source_name(row);
    for (std::string& name : recorded_names(row))
      if (name != moved) obsolete_.push_back(std::move(name));
  }

  layout& files_;
  std::vector<segment_writer*> writers_;
  /// Staged files that are removed once the publish is durable.
  std::vector<std::string> obsolete_;
  bool sync_staging_ = false;
  bool sync_published_ = false;
  std::optional<std::uint64_t> failed_syncs_before_publish_;
};

}  // namespace

std::unique_ptr<content_batch> make_batch(layout& files) {
  return std::make_unique<file_batch>(files);
}

}  // namespace berth::on_disk
