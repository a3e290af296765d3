#pragma once

// The format of one file of the journal. A record is the line `NAME LENGTH`, and then that many
// bytes. Each write begins at a multiple of 4 KiB, so a torn one cannot harm earlier records, and
// zeros fill the gaps. A record has no checksum, since its upload's row has the SHA-256.

#include <functional>
#include <span>
#include <string>

#include "persistence/content/filesystem/file_system.hpp"

namespace berth::on_disk {

struct journal_record {
  /// The file's name in `staging/`.
  std::string name;
  std::string content;
};

/// Is used by one thread at a time, and not at all after a failure.
class journal_writer {
 public:
  /// Durably makes the file. It counts as full from `limit_bytes` on.
  void create(open_directory& directory, const std::string& name, std::uint64_t limit_bytes);
  bool is_full() const { return end_ >= limit_bytes_; }
  /// Durably appends the records, and returns the offset at which they end.
  std::uint64_t append(std::span<const journal_record> records);

 private:
  std::unique_ptr<open_file> file_;
  std::uint64_t limit_bytes_ = 0;
  std::uint64_t end_ = 0;
  /// The file's length, with the zeros after `end_`.
  std::uint64_t length_ = 0;
};

/// Visits the records that begin before `end`, or all. The last ones may be torn, unless `end` is
/// known to be durable. A file that does not exist has none.
void read_journal(open_directory& directory, const std::string& name,
                  std::optional<std::uint64_t> end,
                  const std::function<void(const journal_record&)>& visit);

}  // namespace berth::on_disk
