#include "persistence/content/s3/object_reader.hpp"

#include <algorithm>

#include "base/digest.hpp"
#include "base/encoding.hpp"

namespace berth::s3 {
namespace {

std::string checksum_from(const std::string& digest) {
  return to_hex(digest.substr(0, 8));
}

}  // namespace

std::size_t object_reader::read(std::uint64_t offset, std::span<char> buffer) {
  std::size_t filled = 0;
  for (const piece& object : objects_) {
    const std::uint64_t skipped = std::min(offset, object.length);
    const std::size_t size = std::min(object.length - skipped, buffer.size() - filled);
    if (size > 0) read_within(object, skipped, buffer.subspan(filled, size));
    offset -= skipped;
    filled += size;
  }
  return filled;
}

void object_reader::read_within(const piece& object, std::uint64_t offset, std::span<char> buffer) {
  // A server drops a stream that a slow client has left waiting.
  constexpr int max_streams = 3;
  if (streamed_ != &object || stream_offset_ != offset) stream_.reset();
  for (int count = 1;; ++count) {
    if (!stream_) stream_ = shared_->objects.stream(object.key, offset, object.length);
    if (!stream_) fail_missing(object.key);
    const result<std::size_t> size = catch_failure([&] { return stream_->read(buffer); });
    if (size && size.value() == buffer.size()) break;
    stream_.reset();
    if (size) fail_missing(object.key);
    if (count == max_streams) throw failure(size.error());
  }
  streamed_ = &object;
  stream_offset_ = offset + buffer.size();
  if (stream_offset_ == object.length) stream_.reset();
}

std::optional<std::string> object_reader::redirect(std::string_view content_type,
                                                   std::string_view disposition) const {
  if (!redirect_keys_) return std::nullopt;
  return shared_->requests.presign(*redirect_keys_, objects_.front().key,
                                   {{"response-content-type", std::string(content_type)},
                                    {"response-content-disposition", std::string(disposition)}});
}

void store_piece(backend& shared, piece& named, payload content) {
  running_digest digest;
  for (const std::string_view each : content) {
    digest.update(each);
    named.length += each.size();
  }
  named.checksum = checksum_from(digest.value());
  const std::string etag = shared.objects.put(named.key, content, digest.value());
  shared.recent_pieces.keep({.key = named.key, .etag = etag, .checksum = named.checksum}, content);
}

std::shared_ptr<part_buffer> read_back(const std::shared_ptr<backend>& shared,
                                       std::span<const piece> pieces) {
  std::size_t length = 0;
  for (const piece& each : pieces) length += each.length;
  auto whole = std::make_shared<part_buffer>(shared->buffers);
  whole->reserve_for_read_back(length);
  std::optional<std::map<std::string, std::string>> etags;
  for (const piece& each : pieces) {
    // A copy counts only if the bucket still holds the same (C4). One listing shows that for all
    // pieces, but a single piece is cheaper to read.
    auto copy = shared->recent_pieces.take(each.key);
    if (copy && !etags && pieces.size() > 1)
      etags = shared->objects.list_etags(each.key.substr(0, each.key.rfind('/') + 1));
    if (copy && etags && !copy->etag.empty() && (*etags)[each.key] == copy->etag &&
        copy->checksum == each.checksum) {
      whole->append(copy->content);
      continue;
    }
    running_digest digest;
    object_reader reader(shared, {each});
    const auto take = [&](std::string_view chunk) {
      digest.update(chunk);
      whole->append(chunk);
    };
    read_all(reader, take, part_pool::block_bytes);
    if (checksum_from(digest.value()) != each.checksum) fail_missing(each.key);
  }
  return whole;
}

}  // namespace berth::s3
