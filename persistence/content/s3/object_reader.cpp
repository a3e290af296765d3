#include "persistence/content/s3/object_reader.hpp"

#include <algorithm>

#include "base/digest.hpp"
#include "base/encoding.hpp"

namespace berth::s3 {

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

std::string checksum_of(payload content) {
  running_digest digest;
  for (const std::string_view each : content) digest.update(each);
  return to_hex(digest.value().substr(0, 8));
}

std::shared_ptr<part_buffer> read_back(const std::shared_ptr<backend>& shared,
                                       std::span<const piece> pieces) {
  std::size_t length = 0;
  for (const piece& each : pieces) length += each.length;
  auto whole = std::make_shared<part_buffer>(shared->buffers);
  whole->reserve_for_read_back(length);
  for (const piece& each : pieces) {
    object_reader reader(shared, {each});
    const std::uint64_t start = whole->size();
    read_all(reader, [&](std::string_view chunk) { whole->append(chunk); }, part_pool::block_bytes);
    if (checksum_of(whole->views(start)) != each.checksum) fail_missing(each.key);
  }
  return whole;
}

}  // namespace berth::s3
