#include "persistence/content/filesystem/journal_file.hpp"

#include <algorithm>
#include <array>
#include <sstream>
#include <vector>

#include "persistence/content/filesystem/journal.hpp"
#include "persistence/content/record.hpp"

namespace berth::on_disk {
namespace {

/// A sync is quicker if the file does not grow. So a small write that makes the file longer adds
/// up to this many zeros, for later writes to overwrite.
constexpr std::uint64_t max_growth_bytes = std::uint64_t{1} << 20;
constexpr std::size_t max_line_bytes = 512;

std::uint64_t next_block(std::uint64_t offset) {
  return (offset + disk_block_bytes - 1) / disk_block_bytes * disk_block_bytes;
}

}  // namespace

void journal_writer::create(open_directory& directory, const std::string& name,
                            std::uint64_t limit_bytes) {
  file_ = directory.create(name);
  if (!file_) fail_storage("the journal file " + name + " exists already");
  directory.sync();
  limit_bytes_ = limit_bytes;
}

std::uint64_t journal_writer::append(std::span<const journal_record> records) {
  static const std::string zeros(max_growth_bytes + disk_block_bytes, '\0');
  std::vector<bytes> chunks;
  std::size_t size = 0;
  for (const journal_record& each : records) {
    chunks.push_back(bytes::of(each.name + ' ' + std::to_string(each.content.size()) + '\n'));
    size += chunks.back().view.size() + each.content.size();
    chunks.push_back({.view = each.content});
  }
  const std::uint64_t start = std::exchange(end_, next_block(end_ + size));
  const bool grows_ahead = end_ > length_ && size < journal::size_limit;
  length_ = std::max(length_, end_ + (grows_ahead ? std::min(4 * start, max_growth_bytes) : 0));
  chunks.push_back({.view = {zeros.data(), (grows_ahead ? length_ : end_) - start - size}});
  file_->write(start, chunks);
  file_->sync();
  return end_;
}

void read_journal(open_directory& directory, const std::string& name,
                  std::optional<std::uint64_t> end,
                  const std::function<void(const journal_record&)>& visit) {
  const std::unique_ptr<open_file> file = directory.open(name, open_mode::read);
  if (!file) return;
  // A replay overwrites files, so what it reads must not be only in the page cache.
  if (!end) file->sync();
  std::array<char, max_line_bytes> buffer{};
  for (std::uint64_t offset = 0; offset < end.value_or(UINT64_MAX);) {
    const std::string_view ahead(buffer.data(), file->read(offset, buffer));
    // The rest of a block is zeros. A whole block of them is the end.
    if (ahead.starts_with('\0') && offset != next_block(offset)) {
      offset = next_block(offset);
      continue;
    }
    const std::size_t line_end = ahead.find('\n');
    journal_record record;
    std::uint64_t size = 0;
    if (line_end == std::string_view::npos || ahead.starts_with('\0') ||
        !(std::istringstream(std::string(ahead.substr(0, line_end))) >> record.name >> size) ||
        size >= journal::size_limit)
      return;
    offset += line_end + 1;
    record.content.resize(size);
    record.content.resize(file->read(offset, record.content));
    offset += size;
    visit(record);
  }
}

}  // namespace berth::on_disk
