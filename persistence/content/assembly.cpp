#include "persistence/content/assembly.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <boost/core/noncopyable.hpp>
#include <cstring>

#include "base/paired_hasher.hpp"
#include "base/result.hpp"
#include "persistence/content/record.hpp"

namespace berth {
namespace {

/// The most memory that one assembly takes. It is one huge page, which the disk reads or writes in
/// one piece.
constexpr std::size_t max_buffer_bytes = std::size_t{2} << 20;

/// Copies staged bytes to a source, and hashes them on the way. Its buffer is aligned so that a
/// store can bypass the page cache in both directions.
class joiner : boost::noncopyable {
 public:
  joiner(content_store& store, source_writer& target, std::uint64_t length)
      : store_(store),
        target_(target),
        buffer_bytes_(std::min<std::uint64_t>(length + disk_block_bytes, max_buffer_bytes)),
        buffer_(static_cast<char*>(::mmap(nullptr, buffer_bytes_, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    if (buffer_ == MAP_FAILED) fail(errc::overloaded, "There is no memory to assemble the upload.");
    ::madvise(buffer_, buffer_bytes_, MADV_HUGEPAGE);
  }
  ~joiner() { ::munmap(buffer_, buffer_bytes_); }

  /// A part that may have changed is compared with its own digest, since a concatenation has none
  /// yet.
  void append(const upload& from) {
    std::optional<running_digest> own;
    if (from.kind == upload_kind::part && store_.may_have_changed(from)) own.emplace();
    store_.read_staged(from, [&](content_reader& reader) { copy(reader, own); });
    if (own && own->value() != from.digest)
      fail(errc::content_conflict, "A part differs from the bytes that were received.",
           from.id.text());
  }

  std::string digest() const { return whole_.value(); }

 private:
  void copy(content_reader& reader, std::optional<running_digest>& own) {
    const std::span<char> room(buffer_, buffer_bytes_ - disk_block_bytes);
    std::uint64_t offset = 0;
    while (const std::size_t size = reader.read(offset, room)) {
      // The bytes move to the same place within a block as they will have in the source.
      char* const start = buffer_ + (length_ % disk_block_bytes);
      std::memmove(start, buffer_, size);
      const std::array chunk{std::string_view(start, size)};
      update_during(whole_, chunk, [&] {
        if (own) update_paired(*own, chunk);
        target_.write(chunk.front());
      });
      offset += size;
      length_ += size;
    }
  }

  content_store& store_;
  source_writer& target_;
  std::size_t buffer_bytes_;
  char* buffer_;
  running_digest whole_;
  std::uint64_t length_ = 0;
};

prepared assemble(content_store& store, const upload& row, std::span<const snapshot> parts) {
  std::uint64_t length = row.offset;
  for (const snapshot& part : parts) length += part->offset;
  const std::unique_ptr<source_writer> target = store.open_source(row, length);
  try {
    joiner whole(store, *target, length);
    if (parts.empty()) whole.append(row);
    for (const snapshot& part : parts) whole.append(*part);
    return {.made = target->finish(), .digest = whole.digest()};
  } catch (const failure&) {
    (void)catch_failure([&] { target->discard(); });
    throw;
  }
}

prepared prepare(content_store& store, const upload& row, std::span<const snapshot> parts) {
  if (row.kind == upload_kind::concatenation && !row.approved_source)
    return assemble(store, row, parts);
  const std::optional<source> made = store.make_source(row);
  if (!made) return assemble(store, row, {});
  if (!store.may_have_changed(row)) return {.made = *made};
  running_digest digest;
  store.read_staged(row, [&](content_reader& reader) {
    read_all(reader, [&](std::string_view chunk) { digest.update(chunk); });
  });
  return {.made = *made, .digest = digest.value()};
}

}  // namespace

prepared prepare_source(content_store& store, const upload& row, std::span<const snapshot> parts) {
  result<prepared> outcome = catch_failure([&] { return prepare(store, row, parts); });
  if (outcome.is(errc::not_found) && has_been_missing_for(row, store.max_object_delay()))
    fail_missing(outcome.error().detail);
  return std::move(outcome).value();
}

}  // namespace berth
