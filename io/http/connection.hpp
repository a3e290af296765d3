#pragma once

// Boost 1.81's awaitable.hpp needs <utility> before it.
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "io/http/site.hpp"
#include "io/http/transport.hpp"

namespace berth::http {

using boost::asio::awaitable;
using deadline = std::chrono::steady_clock::time_point;

inline deadline deadline_in(duration time) {
  return std::chrono::steady_clock::now() + time;
}

inline bool has_passed(deadline limit) {
  return std::chrono::steady_clock::now() >= limit;
}

/// One client's socket, served by one coroutine on one thread.
///
/// The coroutine has one way to wait, which anything may end: the socket, an answer, the deadline
/// or a drain. So every wait stands in a loop that tests its own condition, nothing is ever
/// cancelled, and a deadline is a plain value that the server looks at a few times a second.
class connection : public std::enable_shared_from_this<connection> {
 public:
  using socket_type =
      boost::asio::ip::tcp::socket::rebind_executor<boost::asio::io_context::executor_type>::other;

  connection(std::shared_ptr<site> its_site, socket_type socket, std::unique_ptr<transport> wire,
             const boost::asio::ip::tcp::endpoint& peer);

  site& home() const { return *site_; }
  transport& wire() const { return *wire_; }
  const std::string& peer_address() const { return peer_address_; }
  std::uint16_t peer_port() const { return peer_port_; }
  bool peer_is_trusted() const { return peer_is_trusted_; }

  /// Waits until woken, or until `limit`.
  awaitable<void> pause(deadline limit = deadline::max());
  /// Also ends when the socket has got past the obstacle.
  awaitable<void> wait_out(obstacle blocked, deadline limit);
  /// Lets others run, and waits for input.
  awaitable<void> wait_for_input(deadline limit);

  /// Continues the coroutine, if it waits.
  void wake();
  /// From any thread: runs `update` on the connection's own, and wakes it if that returns true.
  void notify(std::function<bool()> update);
  bool is_overdue(deadline now) const { return waiter_ && limit_ <= now; }

  /// Whether a peer that has not let us go on since `since` has had its time.
  bool write_expired(deadline since) const;
  /// False if the peer has gone, or takes nothing for too long.
  awaitable<bool> write_all(std::string_view content, bool more = false);

  /// Drops input until the peer closes, for a bounded time. Closing over unread input resets the
  /// connection, and the peer may lose the last answer.
  awaitable<void> linger();
  /// Closes the socket, and destroys the coroutine if it still waits.
  void close();

  /// Read, and not yet used.
  std::string input;
  /// The server has too many connections, and this one only gets a refusal.
  bool is_surplus = false;

 private:
  using waiter = boost::asio::async_result<boost::asio::use_awaitable_t<>, void()>::handler_type;

  std::shared_ptr<site> site_;
  socket_type socket_;
  std::unique_ptr<transport> wire_;
  std::string peer_address_;
  std::uint16_t peer_port_;
  bool peer_is_trusted_;
  bool watches_input_ = false;
  bool watches_output_ = false;
  deadline limit_;
  std::optional<waiter> waiter_;
};

/// Starts an operation that calls back exactly once, on any thread, and waits for its value.
template <class Value, class Start>
awaitable<Value> outcome_of(connection& link, Start start) {
  std::optional<Value> slot;
  start([self = link.shared_from_this(), &slot](Value value) {
    self->notify([&slot, value = std::move(value)]() mutable {
      slot = std::move(value);
      return true;
    });
  });
  while (!slot) co_await link.pause();
  co_return std::move(*slot);
}

/// Waits in line for a body buffer. Throws `overloaded` if none comes in time, or `draining`.
awaitable<buffer_pool::block> wait_for_buffer(connection& link);

}  // namespace berth::http
