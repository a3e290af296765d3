#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "persistence/content/s3/backend.hpp"
#include "persistence/content/s3/manifest.hpp"

namespace berth::s3 {

/// Turns an upload's bytes into parts, and what is too little for a part into its tail.
class part_writer final : public hashing_writer {
 public:
  part_writer(std::shared_ptr<backend> shared, const upload& row);

  void write(std::span<const bytes> chunks) override;
  void write_and_hash(std::span<const bytes> chunks, running_digest& digest) override;
  void undo() override;

  /// All is in the bucket when it returns.
  flushed flush(after_flush next);
  /// As of the last flush.
  const manifest& content() const { return settled_; }

 private:
  /// C4, for what a few requests can tell. The rest is compared when it is read or completed.
  void expect_last_bytes();
  void begin_call();
  bool has_open_run() const;
  bool may_start_direct() const;
  run& open_run();
  /// Whether the next part is signed, and begins with the buffer.
  bool can_hash_ahead() const;
  /// Sends all that is buffered, as a part or a piece.
  void flush(bool settling_now);
  /// Sends the tail, followed by so many buffered bytes.
  void send_part(std::uint64_t size, bool on_this_thread);
  void send_piece();
  /// Takes the tail's last pieces off it.
  std::shared_ptr<part_buffer> take_pieces(std::size_t count);

  std::shared_ptr<backend> shared_;
  upload_id id_;
  fencing_token token_;
  bool must_be_readable_;
  std::uint64_t part_bytes_;
  staging staged_;
  manifest settled_;
  /// With the parts in flight.
  manifest current_;
  part_buffer buffer_;
  std::optional<request_window> window_;
  std::uint64_t serial_ = 0;
  /// Of the last part that was sent on the caller's thread.
  std::string last_etag_;
  bool failed_ = false;
};

}  // namespace berth::s3
