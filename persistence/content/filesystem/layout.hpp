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
  explicit shared_directory(std::unique_ptr<open_directory> names) : names_(std::move(names)) {}
  open_directory& operator*() const { return *names_; }
  open_directory* operator->() const { return names_.get(); }

  /// Grows with each failed sync. A name made before one may never become durable.
  std::uint64_t failed_syncs() const { return failed_syncs_; }
  void sync();

 private:
  std::unique_ptr<open_directory> names_;
  /// The system reports a failure to only one of the threads that sync a descriptor.
  std::mutex syncing_;
  std::atomic<std::uint64_t> failed_syncs_ = 0;
};

struct directories {
  directories(std::unique_ptr<open_directory> staged, std::unique_ptr<open_directory> public_names)
      : staging(std::move(staged)), published(std::move(public_names)) {}

  shared_directory staging;
  shared_directory published;
};

class layout {
 public:
  layout(std::shared_ptr<file_system> disk, std::string root);

  /// Opens them at the first call. Throws `wrong_store` while there is no store id, and
  /// `unavailable` from when a directory is found out of place until it is back.
  directories& open();
  /// An open directory follows its inode, so what is put there after a move would be lost to the
  /// next start. Each of these throws if that has happened.
  void expect_in_place(const shared_directory& directory);
  void expect_in_place();
  file_system& disk() const { return *disk_; }

  std::string store_id();
  void adopt_store_id(const std::string& id);
  std::string read_last_change() const;
  void write_last_change(const std::string& text);
  void sync_last_change();
  std::string published_path(const std::string& name) const;

 private:
  /// The start of a small file in the root, without white space at its end.
  std::string read_text(const std::string& name) const;
  std::unique_ptr<open_directory> make_and_open(const std::string& path);

  std::shared_ptr<file_system> disk_;
  std::string root_;
  std::mutex opening_;
  std::unique_ptr<directories> opened_;
  /// Opened with the directories.
  std::unique_ptr<open_directory> top_;
  std::atomic<bool> misplaced_ = false;
  std::atomic<bool> last_change_is_new_ = false;
};

}  // namespace berth::on_disk
