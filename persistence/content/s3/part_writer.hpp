#pragma once

#include <memory>
#include <optional>
#include <string>

#include "persistence/content/s3/backend.hpp"
#include "persistence/content/s3/manifest.hpp"

namespace berth::s3 {

/// Turns an upload's bytes into parts, and what is too little for a part into its tail.
class part_writer final : public content_writer {
 public:
  part_writer(std::shared_ptr<backend> shared, const upload& row);

  void write(std::span<const bytes> chunks) override;
  void undo() override;
  flushed flush(content_batch&, after_flush next) override { return flush(next); }

  /// Sends all buffered bytes, and returns when they are in the bucket. It needs no batch.
  flushed flush(after_flush next);
  /// Where the bytes were at the last flush.
  const manifest& content() const { return flushed_; }

 private:
  /// Checks the last part and the last piece (C4). The others are checked when they are used.
  void expect_last_bytes();
  void begin_operation();
  bool has_open_run() const { return !current_.runs.empty() && current_.runs.back().is_open(); }
  bool may_start_direct() const { return current_.runs.empty() && !must_be_readable_; }
  run& open_run();
  /// Whether the next part needs a hash for its signature, and starts with the buffer's first byte.
  bool can_hash_ahead() const { return shared_->requests.signs_bodies() && current_.tail.empty(); }
  /// Sends all that is buffered, as a part or a piece.
  void send_buffered(bool on_this_thread);
  /// Sends one part, made of the tail followed by `size` buffered bytes.
  void send_part(std::uint64_t size, bool on_this_thread);
  void send_piece();
  /// Removes the last pieces from the tail, and gives their bytes.
  std::shared_ptr<part_buffer> take_pieces(std::size_t count);

  std::shared_ptr<backend> shared_;
  upload_id id_;
  fencing_token token_;
  bool must_be_readable_;
  std::uint64_t part_bytes_;
  staging staged_;
  manifest flushed_;
  /// Like `flushed_`, with all that was sent since, also the parts that are still on their way.
  manifest current_;
  part_buffer buffer_;
  std::optional<request_window> window_;
  std::uint64_t serial_ = 0;
  /// The ETag of the last part that was sent on the caller's thread.
  std::string last_etag_;
  bool failed_ = false;
};

}  // namespace berth::s3
