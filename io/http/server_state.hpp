#pragma once

#include <atomic>
#include <memory>

#include "io/http/buffer_pool.hpp"
#include "io/http/connection_limit.hpp"
#include "io/http/cors.hpp"
#include "io/http/forwarding.hpp"
#include "io/http/options.hpp"

namespace berth {
class node;
}

namespace berth::http {

/// What all connections of one server share, on all threads.
struct server_state {
  server_state(const node& its_actors, options its_settings)
      : actors(its_actors),
        settings(std::move(its_settings)),
        proxies(settings),
        origins(settings.allowed_origins),
        buffers(std::make_shared<buffer_pool>(settings.buffer_bytes)),
        connections(settings.max_connections) {}

  const node& actors;
  /// Here the base path always begins and ends with a slash.
  const options settings;
  const forwarding proxies;
  const origin_policy origins;
  const std::shared_ptr<buffer_pool> buffers;
  connection_limit connections;

  std::atomic<bool> draining = false;
  std::atomic<std::size_t> open_connections = 0;
  /// The bytes of headers and small bodies that requests hold beyond the ordinary size.
  std::atomic<std::size_t> long_request_bytes = 0;
  std::atomic<std::uint64_t> bytes_received = 0;
  std::atomic<std::uint64_t> bytes_sent = 0;
};

}  // namespace berth::http
