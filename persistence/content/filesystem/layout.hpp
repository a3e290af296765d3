#pragma once

// The directories of a filesystem store, its store id, and its note of the last change.

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "persistence/content/filesystem/file_system.hpp"

namespace berth::on_disk {

/// A directory that all threads hold open together.
class shared_directory {
 public:
  shared_directory(std::unique_ptr<open_directory> names) : names_(std::move(names)) {}
  open_directory& operator*() const { return *names_; }
  open_directory* operator->() const { return names_.get(); }

  /// Returns how many syncs have failed. A name made before a failed sync may never become durable,
  /// so read this before making a name, and call `expect_no_failed_sync_since` after the sync.
  std::uint64_t failed_syncs() const { return failed_syncs_; }
  void expect_no_failed_sync_since(std::uint64_t count, std::string_view name) const;
  void sync();

 private:
  std::unique_ptr<open_directory> names_;
  /// Lets one thread sync at a time, since the kernel reports a failure to only one of them.
  std::mutex syncing_;
  std::atomic<std::uint64_t> failed_syncs_ = 0;
};

struct directories {
  shared_directory staging;
  shared_directory published;
};

class layout {
 public:
  layout(std::shared_ptr<file_system> disk, std::string root);

  /// Returns `staging/` and `published/`, and opens them if they are not open yet. Opening throws
  /// `wrong_store` if the root has no `store-id` file, or an empty one. Once `expect_in_place` has
  /// found that a directory was moved, this throws `unavailable` until the directory is back.
  directories& open();
  /// These throw if a directory was moved. An open directory follows its inode, so the next start
  /// would not find the files that are put there after the move.
  void expect_in_place(const shared_directory& directory);
  void expect_in_place();
  const std::string& root() const { return root_; }
  file_system& disk() const { return *disk_; }

  std::string store_id();
  void adopt_store_id(const std::string& id);
  std::string read_last_change() const;
  void write_last_change(const std::string& text);
  void sync_last_change();

 private:
  /// The start of a small file in the root, without white space at its end.
  std::string read_text(const std::string& name) const;
  std::unique_ptr<open_directory> make_and_open(const std::string& path);

  std::shared_ptr<file_system> disk_;
  std::string root_;
  std::mutex opening_;
  std::unique_ptr<directories> opened_;
  /// The root directory, which `open` opens too.
  std::unique_ptr<open_directory> top_;
  std::atomic<bool> misplaced_ = false;
  std::atomic<bool> last_change_is_new_ = false;
};

}  // namespace berth::on_disk
