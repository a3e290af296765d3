#pragma once

// The kernel locks a directory during an unlink, so a slow unlink in staging/ or published/ would
// hold up every upload (C14). A file is therefore renamed into a bin, and unlinked there.
//
// A rename into a bin that is locked would wait while it holds the lock of its source, and one that
// all renames between directories need. So only one thread at a time uses a bin.

#include <array>
#include <mutex>
#include <string>
#include <vector>

#include "persistence/content/content_store.hpp"
#include "persistence/content/filesystem/layout.hpp"

namespace berth::on_disk {

/// The bins `trash/0` to `trash/f`, which are made when they are first needed.
class trash {
 public:
  explicit trash(layout& files) : files_(files) {}

  /// The first hex digit of the id's SHA-256. So any node that repeats a removal finds what an
  /// earlier attempt left in the bin.
  static std::size_t bin_of(const upload_id& id);

  /// Removes files of one upload from `from`, and from its bin. Without a bin, as on a full disk,
  /// they are unlinked where they are. It is durable once `from` and the bin are synced.
  void remove(const upload_id& id, open_directory& from, std::span<const std::string> names);
  void sync(std::size_t bin);

  /// What crashes and failed unlinks have left in the bins. Each name has the token zero, which no
  /// row uses.
  std::vector<staged_name> list();
  /// Removes a name that `list` gave. Gives false for any other name.
  bool discard(const staged_name& name);

 private:
  static std::string path_of(std::size_t bin);
  /// Null if there is no such bin. The caller holds its mutex.
  std::unique_ptr<open_directory> open(std::size_t bin) const;

  layout& files_;
  std::array<std::mutex, 16> in_use_;
};

}  // namespace berth::on_disk
