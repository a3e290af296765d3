#include "persistence/content/filesystem/segment_writer.hpp"

#include "base/result.hpp"
#include "persistence/content/filesystem/journal.hpp"
#include "persistence/content/filesystem/staged_files.hpp"

namespace berth::on_disk {

segment_writer::segment_writer(shared_directory& staging, const upload& row, bool may_use_journal)
    : staging_(staging), staged_(row.staged), id_(row.id), may_use_journal_(may_use_journal) {
  const file_status last = expect_segments(*staging_, row);
  if (staged_.segments.empty() || staged_.segments.back().sealed) {
    create_segment(row);
    return;
  }
  name_ = segment_name(row.id, staged_.segments.back().token);
  length_ = staged_.segments.back().length;
  write_back_ = write_back(length_);
  check_file(last);
}

void segment_writer::create_segment(const upload& row) {
  name_ = segment_name(row.id, row.token);
  failed_syncs_before_creation_ = staging_.failed_syncs();
  if (!staging_->create(name_)) fail_storage("the new segment " + name_ + " exists already");
  staged_.segments.push_back({.token = row.token});
  staged_.store_state.clear();
  needs_sync_ = true;
  name_is_durable_ = false;
}

void segment_writer::check_file(const std::optional<file_status>& found) {
  const file_status status = expect_length(found, name_, length_);
  if (length_ > 0 && staged_.store_state != modification_time(status))
    staged_.store_state = modified_mark;
}

void segment_writer::open() {
  if (file_) return;
  std::unique_ptr<open_file> file = staging_->open(name_, open_mode::write);
  check_file(file ? std::optional(file->status()) : std::nullopt);
  file_ = std::move(file);
}

void segment_writer::expect_phase(phase expected) const {
  if (phase_ != expected) fail_storage("the writer of " + name_ + " is out of use");
}

void segment_writer::write(std::span<const bytes> chunks) {
  expect_phase(phase::ready);
  phase_ = phase::write_failed;
  open();
  needs_sync_ = true;
  file_->write(length_, chunks);
  for (const bytes& chunk : chunks) length_ += chunk.view.size();
  phase_ = phase::in_doubt;
  write_back_.pace(*file_, length_);
  phase_ = phase::ready;
}

void segment_writer::undo() {
  if (phase_ != phase::write_failed) expect_phase(phase::ready);
  phase_ = phase::write_failed;
  length_ = staged_.segments.back().length;
  if (file_ && needs_sync_) {
    // Truncating would lengthen a file that someone has cut, and so hide the conflict.
    expect_length(file_->status(), name_, length_, true);
    file_->truncate(length_);
    write_back_ = write_back(length_);
  }
  phase_ = phase::ready;
}

flushed segment_writer::flush(content_batch& batch, after_flush next) {
  expect_phase(phase::ready);
  phase_ = phase::in_doubt;
  next_ = next;
  expect_name_intact();
  open();
  const file_status status = expect_length(file_->status(), name_, length_);
  // A replay writes the whole file, so a failure of it could harm bytes that an earlier flush has
  // made durable.
  fits_journal_ = may_use_journal_ && !name_is_durable_ && next == after_flush::finish &&
                  is_single_segment(staged_) && length_ < journal::size_limit;
  if (!fits_journal_) write_back_.start_rest(*file_, length_);
  if (!needs_sync_) check_file(status);
  if (staged_.store_state != modified_mark) staged_.store_state = modification_time(status);
  staged_.segments.back().length = length_;

  flushed made{.staged = staged_};
  if (next == after_flush::finish && is_single_segment(staged_) &&
      staged_.store_state != modified_mark)
    made.whole = describe_source(staged_.segments.back().token, false, status);
  batch.defer({*this});
  return made;
}

journal_record segment_writer::read_record() {
  journal_record record{.name = name_, .content = std::string(length_, '\0')};
  if (file_->read(0, record.content) != length_) fail_storage(name_ + " has become shorter");
  // This throws if the kernel has failed to write the pages, which it may then have dropped.
  file_->await_write_back(0, length_);
  return record;
}

open_file* segment_writer::await_data() {
  if (!needs_sync_) return nullptr;
  file_->await_write_back(0, length_);
  return file_.get();
}

void segment_writer::expect_name_intact() const {
  if (!name_is_durable_) staging_.expect_no_failed_sync_since(failed_syncs_before_creation_, name_);
}

void segment_writer::end_flush() {
  // If the trim wrote all the journal's files at once, other syncs would wait behind them. The
  // record is durable, and the trim's sync reports a failure.
  (void)catch_failure([&] { write_back_.start_rest(*file_, length_); });
  write_back_.evict_rest(*file_);
  needs_sync_ = false;
  name_is_durable_ = true;
  phase_ = next_ == after_flush::checkpoint ? phase::ready : phase::closed;
  if (phase_ == phase::closed) file_.reset();
}

}  // namespace berth::on_disk
