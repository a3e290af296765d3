#pragma once

#include <atomic>
#include <memory>

#include "io/http/buffer_pool.hpp"
#include "io/http/cors.hpp"
#include "io/http/forwarding.hpp"
#include "io/http/options.hpp"
#include "io/http/unanswered_creations.hpp"

namespace berth {
class node;
}

namespace berth::http {

/// What all connections of one server share, on all threads.
struct site {
  site(const node& its_actors, options its_settings)
      : actors(its_actors),
        settings(std::move(its_settings)),
        proxies(settings),
        origins(settings.allowed_origins),
        buffers(std::make_shared<buffer_pool>(settings.buffer_bytes)) {}

  const node& actors;
  /// The base path begins and ends with a slash.
  const options settings;
  const forwarding proxies;
  const origin_policy origins;
  const std::shared_ptr<buffer_pool> buffers;
  unanswered_creations empty_uploads;

  std::atomic<bool> draining = false;
  /// What is held of headers and small bodies beyond their ordinary size.
  std::atomic<std::size_t> long_request_bytes = 0;
  std::atomic<std::uint64_t> bytes_received = 0;
  std::atomic<std::uint64_t> bytes_sent = 0;
};

}  // namespace berth::http
