#pragma once

#include <boost/asio/post.hpp>
#include <functional>
#include <semaphore>
#include <string>

#include "persistence/content/object/part_buffer.hpp"
#include "persistence/content/object/piece_cache.hpp"
#include "persistence/content/object/request_window.hpp"
#include "persistence/content/s3/bucket.hpp"

namespace berth::s3 {

/// What a store shares with its writers and readers.
struct backend {
  backend(const std::string& location, const s3_options& options,
          const aws_environment& environment)
      : options(options), requests(location, options, environment), buffers(options.buffer_bytes) {}
  /// Breaks off the requests under way.
  ~backend() { requests.stop(); }

  /// Whether an upload must be staged as objects, since an open multipart upload cannot be read.
  bool must_be_readable(const upload& row) const {
    return options.checks_read_source || row.kind == upload_kind::part ||
           !row.allowed.types.empty();
  }

  /// The longest that S3 may go on working at a request whose answer was lost.
  duration max_object_delay() const { return 10 * options.timeout; }

  /// These remove what no row needs, in the background. If that fails, or too many removals are
  /// waiting, reconciliation removes it later.
  void remove_later(std::vector<std::string> keys) {
    if (!keys.empty()) post_removal([this, keys = std::move(keys)] { objects.remove_all(keys); });
  }
  void abort_later(const multipart& upload) {
    post_removal([this, upload] { objects.abort(upload); });
  }

  const s3_options options;
  client requests;
  bucket objects{requests};
  part_pool buffers;
  piece_cache recent_pieces{options.buffer_bytes / 4};
  /// A job on these threads must not own the backend, whose destructor waits for them.
  boost::asio::thread_pool request_threads{32};
  /// Copies within the bucket take long, so they have threads of their own.
  boost::asio::thread_pool copy_threads{16};

 private:
  void post_removal(std::function<void()> removal) {
    if (!removal_places_.try_acquire()) return;
    boost::asio::post(removal_threads_, [this, removal = std::move(removal)] {
      (void)catch_failure(removal);
      removal_places_.release();
    });
  }

  std::counting_semaphore<> removal_places_{4096};
  /// A slow removal must not take the thread of a part (C14).
  boost::asio::thread_pool removal_threads_{8};
};

}  // namespace berth::s3
