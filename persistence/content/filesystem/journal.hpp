#pragma once

// Syncing one small file and its name costs several writes to the disk, and publishing it costs
// more. So berth leaves a finished small file unsynced, and makes a copy durable in the journal,
// where many uploads share one write and one sync. Soon afterwards it syncs the whole file system,
// and then removes the journal's files, which is called trimming. After a power cut, the next start
// restores the small files from the journal.

#include <atomic>
#include <list>
#include <mutex>
#include <set>

#include "persistence/content/content_store.hpp"
#include "persistence/content/filesystem/journal_file.hpp"
#include "persistence/content/filesystem/layout.hpp"

namespace berth::on_disk {

/// The files in `journal/`. Any thread may call it.
class journal {
 public:
  /// Files from this size on are synced by themselves, since writing them twice would cost more.
  static constexpr std::uint64_t size_limit = std::uint64_t{128} << 10;

  explicit journal(layout& files) : files_(files) {}

  /// Restores what an earlier process left in the journal, and then starts to take records.
  void open(const row_finder& find);
  bool has_files() const;
  bool takes_records() const { return takes_records_; }

  /// Makes the records durable. If it returns false, the caller must sync their files itself.
  bool append(std::span<const journal_record> records);

  /// Whether the next trim will cover a change that has just been made to this staged file's name.
  /// Until then, its record makes up for the loss of either name.
  bool covers(const std::string& name) const;
  bool has_record_of(const upload& row) const;
  /// Throws if a failed sync may have spoiled the row's file, and it is not yet written again.
  void expect_intact(const upload& row) const;

  bool needs_trim() const;
  void trim(const row_finder& find);

 private:
  struct entry {
    std::string name;
    journal_writer writer;
    /// The staged files whose records are durable, and where the last of those records ends.
    std::set<std::string> staged_names;
    std::uint64_t durable_bytes = 0;
    bool is_in_use = true;
    /// A trim has taken it, so it gets no more records.
    bool is_retired = false;
  };
  using entry_list = std::list<std::shared_ptr<entry>>;

  std::string path() const { return files_.root() + "/journal"; }
  std::shared_ptr<entry> borrow();
  void sync_all_files();
  void write_again(const entry_list& retired, const row_finder& find);

  layout& files_;
  std::unique_ptr<open_directory> directory_;
  std::atomic<bool> takes_records_ = false;
  std::atomic<bool> is_trimming_ = false;
  /// Once a sync of the file system has failed, no file that was unsynced then can be trusted.
  std::atomic<bool> has_failed_ = false;
  std::atomic<std::uint64_t> files_made_ = 0;
  /// Is never held during a call to the disk.
  mutable std::mutex mutex_;
  entry_list entries_;
};

}  // namespace berth::on_disk
