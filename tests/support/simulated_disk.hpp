#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "persistence/content/filesystem/file_system.hpp"
#include "tests/support/seeded_random.hpp"

namespace berth::testing {

enum class disk_call : std::uint8_t {
  create,
  open,
  status,
  read,
  write,
  truncate,
  sync,
  rename,
  /// A rename into the trash, which publishes nothing.
  move_to_trash,
  remove,
  sync_directory,
  sync_file_system,
  list,
  space,
};
std::string_view name_of(disk_call call);

enum class disk_fate : std::uint8_t {
  succeeds,
  /// The call fails, and changes nothing.
  refused,
  /// The call fails after doing harm. A write is torn. The pages that a sync covered never reach
  /// the disk, whatever a later sync says. A change of names takes effect.
  botched,
};

/// Is asked before each call. It may itself use the disk, as other processes would meanwhile.
using disk_interceptor = std::function<disk_fate(disk_call, const std::string& path)>;

/// What a power cut does to work that was not synced.
enum class unsynced_work : std::uint8_t { dropped, torn, kept };

/// A disk with a page cache, which promises no more than `file_system.hpp` does. It outlives what
/// is mounted on it, and is used by one thread.
class simulated_disk {
 public:
  explicit simulated_disk(std::uint64_t seed) : random_(seed) {}

  /// One process's view.
  std::shared_ptr<file_system> mount(disk_interceptor interceptor = {});

  /// Files that are still open keep their old content in memory, and no name leads to them.
  void cut_power(unsynced_work fate);
  void set_capacity(std::uint64_t bytes) { capacity_ = bytes; }
  std::uint64_t used() const;

  /// The content of every file, by path.
  std::map<std::string, std::string> files() const;
  /// `folder` ends with a slash.
  std::vector<std::string> paths_in(const std::string& folder) const;
  /// A file's content, or null. The second is what a power cut would leave of it at worst.
  const std::string* visible(const std::string& path) const;
  const std::string* durable(const std::string& path) const;
  /// Whether a power cut would leave the content of this file as it is.
  bool is_synced(const std::string& path) const { return cached_.at(path)->unsynced.empty(); }
  /// Durably rewrites a file in place, makes it, or removes it, as a careless operator would.
  void overwrite(const std::string& path, const std::string& content);
  void erase(const std::string& path);

 private:
  class mounted;
  class directory;
  class file;

  /// A write, or a truncation to `offset` if there is no data.
  struct content_change {
    std::uint64_t offset = 0;
    std::string data;
  };
  struct inode {
    std::string cached;
    std::string durable;
    std::vector<content_change> unsynced;
    /// A sync of the file system has lost pages, which the file's next sync reports.
    bool has_unreported_loss = false;
    std::int64_t modified_ns = 0;
    std::int64_t synced_modified_ns = 0;
  };
  /// Gives the file one name and takes another. Either may be empty.
  struct name_change {
    std::shared_ptr<inode> target;
    std::string added;
    std::string removed;
  };
  using names = std::map<std::string, std::shared_ptr<inode>>;

  static void apply(const content_change& change, std::string& content);
  static void apply(const name_change& change, names& table);
  void change_content(inode& target, content_change change);
  void change_names(name_change change);
  static void sync_content(inode& target);
  void lose_unsynced_pages(inode& target);
  void sync_names(const std::string& prefix);
  inode surviving(const inode& target, unsynced_work fate);
  std::size_t torn_length(std::size_t size);
  std::uint64_t available() const;

  seeded_random random_;
  std::uint64_t capacity_ = std::uint64_t{1} << 40;
  std::int64_t clock_ns_ = 0;
  std::vector<std::string> directories_;
  names cached_;
  names durable_;
  std::vector<name_change> unsynced_;
};

}  // namespace berth::testing
