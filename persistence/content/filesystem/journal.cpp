#include "persistence/content/filesystem/journal.hpp"

#include <algorithm>

#include "base/result.hpp"
#include "persistence/content/filesystem/journal_replay.hpp"
#include "persistence/content/filesystem/staged_files.hpp"

namespace berth::on_disk {
namespace {

/// With the limit on each file's size, this bounds the journal when trims fall behind.
constexpr std::size_t max_files = 16;
constexpr std::uint64_t max_file_bytes = std::uint64_t{128} << 20;

std::vector<std::string> names_in(open_directory& directory) {
  std::vector<std::string> names;
  directory.list([&](std::string_view name) {
    // Any other name is not berth's, such as lost+found.
    if (name.find_first_not_of("0123456789") == name.npos) names.emplace_back(name);
    return true;
  });
  return names;
}

}  // namespace

bool journal::has_files() const {
  const std::unique_ptr<open_directory> found = files_.disk().open(path());
  return found && !names_in(*found).empty();
}

void journal::open(const row_finder& find) {
  directories& places = files_.open();
  // A full disk must not stop the start. The server then works without a journal.
  if (places.staging->syncs_with(*places.published))
    (void)catch_failure([&] { files_.disk().make_directory(path()); });
  directory_ = files_.disk().open(path());
  if (!directory_) return;
  const bool is_usable =
      directory_->syncs_with(*places.staging) && directory_->syncs_with(*places.published);

  const std::vector<std::string> left = names_in(*directory_);
  // The data directory may have been copied to a place where each file needs its own sync.
  const journal_replay replay(places, find, !is_usable);
  for (const std::string& name : left)
    read_journal(*directory_, name, std::nullopt,
                 [&](const journal_record& record) { replay.restore(record); });
  if (!left.empty()) {
    if (is_usable) sync_all_files();
    for (const std::string& name : left) directory_->remove(name);
    directory_->sync();
  }
  takes_records_ = is_usable;
}

void journal::sync_all_files() {
  directory_->sync_file_system();
  // On ext4 without its own journal, `syncfs` leaves its last writes in the disk's cache.
  directory_->sync();
}

/// Each thread appends to a file of its own, so none waits for another's sync.
std::shared_ptr<journal::entry> journal::borrow() {
  {
    const std::scoped_lock lock(mutex_);
    for (const std::shared_ptr<entry>& each : entries_)
      if (!each->is_retired && !each->is_in_use && !each->writer.is_full()) {
        each->is_in_use = true;
        return each;
      }
    if (entries_.size() >= max_files) return nullptr;
  }
  // All files together take at most half of the free space.
  const std::uint64_t limit =
      std::min(max_file_bytes, directory_->space().available / max_files / 2);
  if (limit < size_limit) return nullptr;
  const auto made = std::make_shared<entry>(std::to_string(++files_made_));
  const result<> created =
      catch_failure([&] { made->writer.create(*directory_, made->name, limit); });
  // Even a creation that failed may have left a file for the trim.
  made->is_retired = !created;
  const std::scoped_lock lock(mutex_);
  entries_.push_back(made);
  return created ? made : nullptr;
}

bool journal::append(std::span<const journal_record> records) {
  const result<std::shared_ptr<entry>> borrowed = catch_failure([&] { return borrow(); });
  if (!borrowed || !borrowed.value()) return false;
  entry& own = *borrowed.value();
  const result<std::uint64_t> end = catch_failure([&] {
    const std::uint64_t written = own.writer.append(records);
    directory_->expect_in_place();
    return written;
  });
  const std::scoped_lock lock(mutex_);
  // A file whose write or sync has failed stays in use, so that nothing follows its torn end.
  if (!end || has_failed_) return false;
  own.is_in_use = false;
  own.durable_bytes = end.value();
  for (const journal_record& each : records) own.staged_names.insert(each.name);
  return true;
}

bool journal::covers(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(entries_, [&](const std::shared_ptr<entry>& each) {
    return !each->is_retired && each->staged_names.contains(name);
  });
}

bool journal::has_record_of(const upload& row) const {
  if (row.staged.segments.empty()) return false;
  const std::string name = segment_name(row.id, row.staged.segments.front().token);
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(entries_, [&](const std::shared_ptr<entry>& each) {
    return each->staged_names.contains(name);
  });
}

void journal::expect_intact(const upload& row) const {
  if (has_failed_ && has_record_of(row))
    fail_storage("a failed sync covered the file of " + row.id.text());
}

bool journal::needs_trim() const {
  const std::scoped_lock lock(mutex_);
  return !entries_.empty();
}

void journal::trim(const row_finder& find) {
  if (is_trimming_.exchange(true)) return;
  const std::shared_ptr<void> ends_trim(nullptr, [this](void*) { is_trimming_ = false; });
  entry_list retired;
  {
    const std::scoped_lock lock(mutex_);
    for (const std::shared_ptr<entry>& each : entries_) each->is_retired = true;
    retired = entries_;
  }
  if (retired.empty()) return;
  if (has_failed_) write_again(retired, find);
  try {
    sync_all_files();
  } catch (const failure&) {
    const std::scoped_lock lock(mutex_);
    has_failed_ = true;
    takes_records_ = false;
    throw;
  }
  for (const std::shared_ptr<entry>& each : retired) {
    directory_->remove(each->name);
    const std::scoped_lock lock(mutex_);
    entries_.remove(each);
  }
  directory_->sync();
}

/// The kernel forgets the pages that it failed to write, so a second sync alone would not do.
void journal::write_again(const entry_list& retired, const row_finder& find) {
  const journal_replay replay(files_.open(), find, false);
  for (const std::shared_ptr<entry>& each : retired)
    read_journal(*directory_, each->name, each->durable_bytes,
                 [&](const journal_record& record) { replay.rewrite(record); });
}

}  // namespace berth::on_disk
