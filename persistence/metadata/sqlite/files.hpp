#pragma once

#include <cstdint>
#include <string>

namespace berth::sql {

/// An open descriptor, or none if opening failed.
class side_file {
 public:
  side_file(const std::string& path, int flags);
  ~side_file();
  side_file(const side_file&) = delete;
  side_file& operator=(const side_file&) = delete;

  /// Does nothing for a file that does not exist. Throws `unavailable`.
  void sync() const;
  /// Has the file own so much of the disk, or what there is, without changing its length.
  void claim_space(std::int64_t bytes) const noexcept;
  /// Empties the file. False if it owned no space.
  bool give_up_space() const noexcept;

 private:
  int descriptor_;
  int open_error_;
};

}  // namespace berth::sql
