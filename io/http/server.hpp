#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/http/server_state.hpp"

namespace boost::asio {
class io_context;
}

namespace berth::http {

class listener;

/// The HTTP server of one node. Calls may come from any thread. The process must ignore SIGPIPE.
class server {
 public:
  /// Listens at once, and throws a `failure` that names a bad setting or a busy port. Each context
  /// is run by exactly one thread. The node outlives the running of the contexts.
  server(const std::vector<boost::asio::io_context*>& contexts, const node& actors,
         options settings);
  /// Destroy the server only after the contexts have stopped running, and while they still exist.
  ~server();

  std::uint16_t port() const;
  /// The public URL, or else the listening address, without a closing slash.
  std::string url() const;
  std::size_t open_connections() const { return state_->open_connections; }
  /// The bytes of all request bodies and of all downloads so far, including running ones.
  std::uint64_t bytes_received() const { return state_->bytes_received; }
  std::uint64_t bytes_sent() const { return state_->bytes_sent; }
  /// The budget for body bytes, which other front ends may share.
  buffer_pool& buffers() const { return *state_->buffers; }

  /// Reads the certificate again, for new connections. On `failure`, the old certificate stays.
  void reload_certificates();

  /// Stops accepting and closes idle connections. Running uploads are cut, with their bytes kept,
  /// and answered 503; downloads are broken off. Calls `then`, on any thread, when the last
  /// connection has closed. Drain the node at the same time, so that waits for a verdict end.
  void drain(std::function<void()> then);

 private:
  std::shared_ptr<server_state> state_;
  std::unique_ptr<listener> listener_;
};

}  // namespace berth::http
