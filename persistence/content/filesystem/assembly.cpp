#include "persistence/content/filesystem/assembly.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/digest.hpp"
#include "base/result.hpp"
#include "persistence/content/filesystem/staged_files.hpp"
#include "persistence/content/filesystem/write_back.hpp"

namespace berth::on_disk {
namespace {

class assembler {
 public:
  assembler(open_directory& staging, open_file& target, std::uint64_t length)
      : staging_(staging), target_(target), buffer_(std::min<std::uint64_t>(length, 256 << 10)) {}

  /// A concatenation has no running digest, so a part that may have changed is compared here.
  void add(const upload& piece, bool is_part) {
    const file_status last = expect_segments(staging_, piece);
    std::optional<running_digest> own;
    if (is_part &&
        (!is_in_one_piece(piece.staged) || piece.staged.store_state != modification_time(last)))
      own.emplace();
    for (const segment& each : piece.staged.segments)
      copy(segment_name(piece.id, each.token), each.length, own);
    if (own && own->value() != piece.digest)
      fail(errc::content_conflict, "A part differs from the bytes that were received.",
           piece.id.text());
  }

  std::string digest() const { return digest_.value(); }

 private:
  void copy(const std::string& name, std::uint64_t length, std::optional<running_digest>& own) {
    const std::unique_ptr<open_file> file = staging_.open(name, open_mode::read);
    for (std::uint64_t offset = 0; offset < length;) {
      const auto room = std::span(buffer_).first(std::min(buffer_.size(), length - offset));
      if (!file || file->read(offset, room) != room.size())
        fail(errc::content_conflict, "The stored content is shorter than its record.", name);
      const std::string_view content(room.data(), room.size());
      digest_.update(content);
      if (own) own->update(content);
      target_.write(written_, std::array{bytes{.view = content}});
      offset += room.size();
      written_ += room.size();
      write_back_.pace(target_, written_);
    }
  }

  open_directory& staging_;
  open_file& target_;
  std::vector<char> buffer_;
  running_digest digest_;
  write_back write_back_;
  std::uint64_t written_ = 0;
};

}  // namespace

prepared assemble(shared_directory& staging, const upload& row, std::span<const snapshot> pieces) {
  std::uint64_t length = 0;
  for (const snapshot& piece : pieces) length += piece->offset;
  // Filling the disk in vain would stop every other upload.
  if (staging->space().available < length)
    fail(errc::no_space, "The storage has no room to assemble the upload.");

  const std::string name = assembly_name(row.id, row.token);
  const std::uint64_t failed_syncs = staging.failed_syncs();
  const std::unique_ptr<open_file> target = staging->create(name);
  if (!target) fail(errc::unavailable, "The storage failed.", name + " exists already");
  try {
    assembler whole(*staging, *target, length);
    for (const snapshot& piece : pieces) whole.add(*piece, piece->id != row.id);
    target->sync();
    staging.sync();
    if (staging.failed_syncs() != failed_syncs)
      fail(errc::unavailable, "The storage failed.", "a failed sync covered the name " + name);
    return {.made = describe_source(row.token, true, target->status()), .digest = whole.digest()};
  } catch (const failure&) {
    (void)catch_failure([&] { staging->remove(name); });
    throw;
  }
}

}  // namespace berth::on_disk
