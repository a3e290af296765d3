#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include "base/owned_fd.hpp"

namespace berth::sql {

/// An open descriptor, or none if opening failed.
class side_file {
 public:
  side_file(const std::string& path, int flags);

  /// Syncs the file, unless it does not exist. Throws `unavailable` on failure.
  void sync() const;
  /// Tries to allocate `bytes` of disk space to the file, without changing its length.
  void claim_space(std::int64_t bytes) const noexcept;
  /// Empties the file. False if it owned no space.
  bool give_up_space() const noexcept;

 private:
  owned_fd file_;
  int open_error_;
};

/// Remembers which file has a name now. That file must stay open, so that no other gets its inode.
class named_file {
 public:
  named_file() = default;
  explicit named_file(std::string path) : path_(std::move(path)), inode_(find_inode()) {}

  /// Throws `unavailable` if the file has been removed, moved or replaced. Costs one stat.
  void expect_in_place() const;
  /// Throws `unavailable` if its file system takes no changes. A full one passes.
  void expect_writable() const;

 private:
  using inode = std::pair<std::uint64_t, std::uint64_t>;
  std::optional<inode> find_inode() const;

  std::string path_;
  std::optional<inode> inode_;
};

}  // namespace berth::sql
