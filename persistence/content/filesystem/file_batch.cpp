#include "persistence/content/filesystem/file_batch.hpp"

#include "base/result.hpp"
#include "persistence/content/filesystem/staged_files.hpp"

namespace berth::on_disk {

flushed file_batch::flush(content_writer& writer, after_flush next) {
  auto& own = static_cast<segment_writer&>(writer);
  flushed made = own.begin_flush(next);
  writers_.push_back(&own);
  sync_staging_ |= own.needs_name_synced();
  return made;
}

void file_batch::publish(const upload& row) {
  auto& [staging, published] = files_.open();
  const source& approved = source_of(row);
  const std::string name = source_name(row);
  // C11: checks can take long, and the source must still be what they saw.
  if (!is_untouched(approved, expect_length(staging->status(name), name, approved.length)) &&
      digest_of(*read_exactly(*staging, name, approved.length)) != row.digest)
    fail(errc::content_conflict, "The staged content changed after it was verified.", name);
  if (!failed_syncs_before_publish_) failed_syncs_before_publish_ = published.failed_syncs();
  switch (staging->rename(name, *published, row.id.text())) {
    case rename_outcome::no_source:
      fail(errc::content_conflict, "The stored content is missing.", name);
    case rename_outcome::name_taken:
      fail(errc::content_conflict, "Other content has the public name.", row.id.text());
    case rename_outcome::renamed:
      note_published(row);
  }
}

void file_batch::confirm(const upload& row) {
  const std::string& name = row.id.text();
  expect_length(files_.open().published->status(name), name, source_of(row).length);
  note_published(row);
}

void file_batch::note_published(const upload& row) {
  sync_published_ = true;
  const std::string moved = source_name(row);
  for (std::string& name : recorded_names(row))
    if (name != moved) spent_.push_back(std::move(name));
}

void file_batch::remove(const upload& row) {
  auto& [staging, published] = files_.open();
  // Always, since an earlier try may have removed names and died before its sync.
  sync_staging_ = sync_published_ = true;
  for (const std::string& name : recorded_names(row)) staging->remove(name);
  // The creator and the token before the claim may have made files that were never recorded.
  const fencing_token previous{number_of(row.token) - 1};
  staging->remove(segment_name(row.id, creation_token));
  staging->remove(segment_name(row.id, previous));
  staging->remove(assembly_name(row.id, previous));
  if (may_have_published(row)) published->remove(row.id.text());
}

void file_batch::commit() {
  auto& [staging, published] = files_.open();
  std::vector<open_file*> files;
  for (segment_writer* writer : writers_)
    if (open_file* unsynced = writer->await_data()) files.push_back(unsynced);
  files_.disk().sync_all(files);
  if (sync_staging_) staging.sync();
  if (sync_published_) published.sync();
  if (sync_staging_ || !writers_.empty()) files_.expect_in_place(staging);
  if (sync_published_) files_.expect_in_place(published);
  if (failed_syncs_before_publish_ && failed_syncs_before_publish_ != published.failed_syncs())
    fail(errc::unavailable, "The storage failed.", "a failed sync covered a published name");
  for (const segment_writer* writer : writers_) writer->expect_name_intact();
  for (segment_writer* writer : writers_) writer->end_flush();
  // Reconciliation takes what this leaves.
  for (const std::string& name : spent_)
    (void)catch_failure([&] { files_.open().staging->remove(name); });
}

}  // namespace berth::on_disk
