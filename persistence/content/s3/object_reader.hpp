#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "persistence/content/s3/backend.hpp"
#include "persistence/content/s3/manifest.hpp"

namespace berth::s3 {

/// Reads objects one after another as one content. It streams each through one request, and resumes
/// the stream if it breaks.
class object_reader final : public content_reader {
 public:
  /// With `redirect_keys`, there is one object, and downloads are sent there.
  object_reader(std::shared_ptr<backend> shared, std::vector<piece> objects,
                std::optional<credentials> redirect_keys = {})
      : shared_(std::move(shared)),
        objects_(std::move(objects)),
        redirect_keys_(std::move(redirect_keys)) {}

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override;
  std::optional<std::string> redirect(std::string_view content_type,
                                      std::string_view disposition) const override;

 private:
  void read_within(const piece& object, std::uint64_t offset, std::span<char> buffer);

  std::shared_ptr<backend> shared_;
  std::vector<piece> objects_;
  std::optional<credentials> redirect_keys_;
  std::unique_ptr<exchange> stream_;
  const piece* streamed_ = nullptr;
  std::uint64_t stream_offset_ = 0;
};

/// Stores a piece of a tail, sets its length and checksum, and keeps a copy for `read_back`.
void store_piece(backend& shared, piece& named, payload content);

/// Reads pieces of one tail into memory. Throws `content_conflict` if one has changed.
std::shared_ptr<part_buffer> read_back(const std::shared_ptr<backend>& shared,
                                       std::span<const piece> pieces);

}  // namespace berth::s3
