#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include "base/owned_fd.hpp"

namespace berth::cli {

/// An open file, pipe or terminal of the user's. Calls throw `failure`, naming the path.
class local_file {
 public:
  /// `flags` are those of `open`. The path `-` is standard input, or output if they allow writing.
  local_file(std::string path, int flags);

  const std::string& path() const { return path_; }
  /// Where the open file is, with all links resolved. Changing a link afterwards does not alter it.
  std::filesystem::path real_path() const;
  bool is_regular() const;
  std::uint64_t size() const;
  /// Returns text that identifies the file, and that changes whenever the file does.
  std::string identity() const;

  /// The next bytes: `limit` of them, or fewer at the end.
  std::string read(std::size_t limit);
  /// Fills the buffer. A file that is too short for it has changed, which is an error.
  void read_at(std::uint64_t offset, std::span<char> buffer) const;

  void write(std::string_view content);
  void truncate(std::uint64_t size);
  void sync();
  /// Tries to lock the file exclusively, without waiting. Returns whether it succeeded.
  bool try_lock();

 private:
  [[noreturn]] void fail_to(std::string_view verb) const;

  std::string path_;
  owned_fd file_;
};

/// Whether `path` is `root` or is inside it. It compares the names, and resolves no link.
bool lies_below(const std::filesystem::path& path, const std::filesystem::path& root);

[[noreturn]] void fail_as_changed(const local_file& file);

}  // namespace berth::cli
