#pragma once

#include <boost/asio/ip/tcp.hpp>

#include "io/http/stream.hpp"
#include "io/http/transport.hpp"

namespace berth::http::http1 {

/// One HTTP/1.1 socket. One coroutine on one thread serves all its requests, so they share a
/// waiter.
class connection : public waiter {
 public:
  using socket_type =
      boost::asio::ip::tcp::socket::rebind_executor<boost::asio::io_context::executor_type>::other;

  connection(std::shared_ptr<server_state> state, socket_type socket,
             std::unique_ptr<transport> its_transport, peer_info its_peer);

  /// Answers requests, one after another, until the connection should be closed.
  task<> serve_requests();
  /// Closes the socket, and destroys the coroutine if it still waits.
  void close();

  server_state& server() const { return *server_; }
  connection_limit::slot& slot() { return slot_; }
  transport& io() const { return *transport_; }

  /// Pauses until the socket is writable, for `want_write`, or else until it is readable.
  suspension wait_for_socket(io_status status, deadline limit);
  /// Lets other connections run, and pauses until a read that ended with `last` is worth repeating.
  suspension wait_to_read(io_status last, deadline limit);
  /// Whether to give up writing: the peer has gone, or too much time has passed since `since`.
  bool write_failed(io_status last, deadline since) const;
  /// Writes all the content. Returns false if it gives up, as `write_failed` decides.
  task<bool> write_all(std::string_view content, bool more = false);

  const peer_info peer;
  /// The bytes that have been read from the socket, and that no request has used yet.
  std::string input;
  /// While this is set, `close` only shuts the socket down, and leaves its descriptor to the
  /// destructor. Otherwise a download thread could write to the next connection with that number.
  bool is_lent_to_worker = false;

 private:
  /// Drops input until the peer closes, for a bounded time. Closing over unread input resets the
  /// connection, and the peer may lose the last answer.
  task<> linger();

  std::shared_ptr<server_state> server_;
  connection_limit::slot slot_;
  socket_type socket_;
  std::unique_ptr<transport> transport_;
  bool watches_input_ = false;
  bool watches_output_ = false;
};

}  // namespace berth::http::http1
