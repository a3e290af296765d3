#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/http/buffer_pool.hpp"
#include "io/http/options.hpp"

namespace boost::asio {
class io_context;
}

namespace berth {
class node;
}

namespace berth::http {

class listener;

/// HTTP/1.1 for one node. Calls may come from any thread. The process must ignore SIGPIPE.
class server {
 public:
  /// Listens at once, and throws a `failure` that names a bad setting or a busy port. Each context
  /// is run by exactly one thread. The node outlives the running of the contexts.
  server(const std::vector<boost::asio::io_context*>& contexts, const node& actors,
         options settings);
  /// The contexts have stopped running, and still exist.
  ~server();
  server(const server&) = delete;
  server& operator=(const server&) = delete;

  std::uint16_t port() const;
  /// The public URL, or else the listening address, without a closing slash.
  std::string url() const;
  std::size_t open_connections() const;
  /// Of all request bodies and downloads so far, those of running requests included.
  std::uint64_t bytes_received() const;
  std::uint64_t bytes_sent() const;
  /// The budget for body bytes, which other front ends may share.
  buffer_pool& buffers() const;

  /// New connections get what the files hold now. On `failure`, the old certificate stays.
  void reload_certificates();

  /// Stops accepting and closes idle connections. Running uploads are cut, with their bytes kept,
  /// and answered 503; downloads are broken off. Calls `then`, on any thread, when the last
  /// connection has closed. Drain the node at the same time, so that waits for a verdict end.
  void drain(std::function<void()> then);

 private:
  std::shared_ptr<listener> listener_;
};

}  // namespace berth::http
