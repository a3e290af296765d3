#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/digest.hpp"
#include "io/cli/http_client.hpp"
#include "io/cli/transfer/local_file.hpp"
#include "io/cli/transfer/retry_timer.hpp"

namespace berth::cli {

/// Appends an upload's content to a file, resumes after broken connections, and hashes the file.
class downloader {
 public:
  /// Gets the name that the server suggests, or none, before the first byte is written.
  using name_callback = std::function<void(const std::string&)>;

  downloader(http_client& client, progress_bar& progress, duration retry_for, local_file& output);

  /// Takes what the file already holds as the beginning of the content.
  void resume();

  /// Downloads the rest. Throws `digest_mismatch` unless the file has the server's stated SHA-256.
  void fetch(const std::string& url, const name_callback& on_name);

 private:
  void request(const std::string& url, const name_callback& on_name);
  void begin_body(const http_response& response, const name_callback& on_name);
  void store(std::string_view piece);

  http_client& client_;
  progress_bar& progress_;
  retry_timer retry_timer_;
  local_file& output_;
  running_digest digest_;
  std::string expected_digest_;
  std::uint64_t stored_ = 0;
  /// The offset in the content of the response's next byte.
  std::uint64_t position_ = 0;
};

}  // namespace berth::cli
