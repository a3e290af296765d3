#pragma once

#include "io/cli/http_client.hpp"
#include "io/cli/transfer/file_hasher.hpp"
#include "io/cli/transfer/retry_timer.hpp"
#include "io/cli/transfer/uploader.hpp"

namespace berth::cli {

/// One tus upload. After a transient failure, each call goes on from the server's offset.
class tus_upload {
 public:
  using header_lines = std::vector<std::string>;
  /// Fills the buffer with the upload's bytes from an offset.
  using reader = std::function<void(std::uint64_t offset, std::span<char> buffer)>;

  tus_upload(http_client& client, const upload_plan& plan, progress_bar& progress,
             std::string subject);

  /// Creates the upload, or finds the one that `key` created and learns its offset. If that one has
  /// ended, it creates another. Given `whole`, it sends all the content with the creation.
  void open(const header_lines& headers, const std::string& key,
            std::optional<std::string_view> whole = std::nullopt);
  /// Continues an upload that exists, and learns its offset.
  void resume(const upload_id& id);
  /// Creates a concatenation, and waits for its verdict.
  void join(const header_lines& headers);

  /// Sends until the server has acknowledged `end` bytes. `closing` headers go with the last ones,
  /// or alone if those have been sent.
  void send(std::uint64_t end, const reader& read, const header_lines& closing = {});

  /// Sends `size` bytes of a file except for the last `held_back`, and gives the digest of them
  /// all. The caller sends the rest with that digest, so that the server checks it.
  std::string send_and_hash(const local_file& file, std::uint64_t size, std::uint64_t held_back);

  /// Asks the server once to drop the upload, and ignores a failure.
  void discard();

  /// The upload's URL, as the server gave it.
  const std::string& location() const { return location_; }
  std::uint64_t offset() const { return offset_; }
  /// The server's raw SHA-256 of the whole upload, or empty if it has not stated one.
  const std::string& digest() const { return digest_; }

 private:
  void with_retries(const std::function<void()>& step);
  http_response post(header_lines headers, std::optional<std::string_view> whole);
  void patch(std::uint64_t end, const reader& read, const header_lines& closing);
  void fetch_offset();
  void learn_from(const http_response& response);
  void show_position(std::uint64_t position, bool sent);

  http_client& client_;
  std::uint64_t chunk_bytes_;
  std::string owner_;
  progress_bar& progress_;
  retry_timer retry_timer_;
  std::string location_;
  /// The URL that requests use. It has the host that the user named, even if `location_` differs.
  std::string url_;
  std::string digest_;
  std::uint64_t offset_ = 0;
  std::uint64_t shown_ = 0;
};

/// Reads a file from `start` on. A `hasher` is allowed to keep pace with the reading.
tus_upload::reader file_reader(const local_file& file, std::uint64_t start = 0,
                               file_hasher* hasher = nullptr);

std::string length_line(std::uint64_t length);
std::string digest_line(const std::string& digest);

}  // namespace berth::cli
