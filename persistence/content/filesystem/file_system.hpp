#pragma once

// The one seam between the filesystem store and the operating system. All calls block, and throw
// `failure`: `no_space`, or else `unavailable`. A directory may be called from any thread; a file
// is used by one thread at a time.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace berth {

struct file_status {
  std::uint64_t size = 0;
  /// Changes when the content does.
  std::int64_t modified_ns = 0;
};

/// Follows its inode through any rename or removal. Destroying it closes it, and syncs nothing.
class open_file {
 public:
  virtual ~open_file() = default;

  /// Writes all the chunks, one after another. After a failure, any part may have been written.
  /// Others may not see the last bytes before `status` or a sync.
  virtual void write(std::uint64_t offset, std::span<const bytes> chunks) = 0;
  /// Fills `buffer`, unless the file ends first.
  virtual std::size_t read(std::uint64_t offset, std::span<char> buffer) = 0;
  /// Fills `buffer` from the start of the file if that needs no wait, and says whether it did.
  virtual bool read_if_cached(std::span<char> /*buffer*/) { return false; }
  virtual void truncate(std::uint64_t size) = 0;
  virtual file_status status() = 0;

  /// Makes the content and the size durable, but not the name. After a failure, what it covered
  /// may be lost even if a later sync succeeds.
  virtual void sync() = 0;

  /// These start and await the writing of a range to the disk. They only shorten the next sync, and
  /// make nothing durable. Treat a failure of either as a failed sync.
  virtual void start_write_back(std::uint64_t /*offset*/, std::uint64_t /*size*/) {}
  virtual void await_write_back(std::uint64_t /*offset*/, std::uint64_t /*size*/) {}
  /// A hint that these bytes need not stay in memory.
  virtual void evict(std::uint64_t /*offset*/, std::uint64_t /*size*/) {}

  virtual std::optional<int> descriptor() const { return std::nullopt; }
  /// Whether destroying it now is sure not to wait for a disk or a server. Does not block.
  virtual bool closes_at_once() const { return false; }
};

enum class open_mode : std::uint8_t { read, write };
enum class rename_outcome : std::uint8_t { renamed, no_source, name_taken };

struct disk_space {
  std::uint64_t available = 0;
  std::uint64_t total = 0;
};

/// An open directory. Creating, renaming or removing a file in it is durable only after `sync`.
class open_directory {
 public:
  virtual ~open_directory() = default;

  /// Makes an empty file, open for reading and writing. Null if the name is taken.
  virtual std::unique_ptr<open_file> create(const std::string& name) = 0;
  /// Opens an existing file. Returns null if there is no such file.
  virtual std::unique_ptr<open_file> open(const std::string& name, open_mode mode) = 0;
  virtual std::optional<file_status> status(const std::string& name) = 0;

  /// Moves a file to `target`, which is from the same `file_system`. It never replaces a file, and
  /// a crash leaves at least one of the names. The new name is durable once `target` is synced.
  virtual rename_outcome rename(const std::string& name, open_directory& target,
                                const std::string& new_name) = 0;
  /// Removes a file. Returns false if there was none.
  virtual bool remove(const std::string& name) = 0;
  virtual void sync() = 0;

  /// Visits the names, without `.` and `..`, until `visit` returns false. `visit` may remove files.
  virtual void list(const std::function<bool(std::string_view name)>& visit) = 0;
  virtual disk_space space() = 0;

  /// Whether `sync_file_system` can be relied on, and covers `other` too. It cannot on FUSE and
  /// NFS. Does not block.
  virtual bool syncs_with(const open_directory& other) const = 0;
  /// Makes the content and the names of all files on this file system durable. A failure is a
  /// failed sync of each file that was unsynced, which that file's own next sync reports too.
  virtual void sync_file_system() = 0;

  /// Throws if this directory is no longer at the path by which it was opened. Costs one stat.
  virtual void expect_in_place() {}
  /// Throws if the directory cannot be written, as on a read-only mount. A full disk passes.
  virtual void expect_writable() {}
};

class file_system {
 public:
  virtual ~file_system() = default;

  /// Opens a directory. Returns null if there is none.
  virtual std::unique_ptr<open_directory> open(const std::string& path) = 0;
  /// Durably makes a directory and its parents, unless they exist.
  virtual void make_directory(const std::string& path) = 0;

  /// Syncs each, in any order or at once. A failure is a failed sync of them all.
  virtual void sync_all(std::span<open_file* const> files) {
    for (open_file* file : files) file->sync();
  }
};

/// Returns the real file system, which uses POSIX calls.
std::shared_ptr<file_system> posix_file_system();

}  // namespace berth
