#include "io/http/connection.hpp"

#include <sys/socket.h>

#include <boost/asio/post.hpp>

namespace berth::http {
namespace {

constexpr duration linger_time = std::chrono::seconds{5};
/// How long a draining server waits for a peer.
constexpr duration drain_patience = std::chrono::seconds{1};

std::string address_text(const boost::asio::ip::address& address) {
  if (address.is_v6() && address.to_v6().is_v4_mapped())
    return make_address_v4(boost::asio::ip::v4_mapped, address.to_v6()).to_string();
  return address.to_string();
}

/// False once the peer has closed.
bool drop_input(int socket) {
  const ssize_t count = ::recv(socket, nullptr, std::size_t{4} << 20, MSG_TRUNC);
  return count > 0 || (count < 0 && errno == EAGAIN);
}

}  // namespace

connection::connection(std::shared_ptr<site> its_site, socket_type socket,
                       std::unique_ptr<transport> wire, const boost::asio::ip::tcp::endpoint& peer)
    : site_(std::move(its_site)),
      socket_(std::move(socket)),
      wire_(std::move(wire)),
      peer_address_(address_text(peer.address())),
      peer_port_(peer.port()),
      peer_is_trusted_(site_->proxies.trusts(peer_address_)) {
  socket_.non_blocking(true);
}

awaitable<void> connection::pause(deadline limit) {
  limit_ = limit;
  return boost::asio::async_initiate<const boost::asio::use_awaitable_t<>&, void()>(
      [this](waiter handler) { waiter_.emplace(std::move(handler)); }, boost::asio::use_awaitable);
}

awaitable<void> connection::wait_out(obstacle blocked, deadline limit) {
  const bool for_output = blocked == obstacle::unwritable;
  bool& watching = for_output ? watches_output_ : watches_input_;
  if (!std::exchange(watching, true))
    socket_.async_wait(for_output ? socket_type::wait_write : socket_type::wait_read,
                       [self = shared_from_this(), &watching](boost::system::error_code) {
                         watching = false;
                         self->wake();
                       });
  return pause(limit);
}

awaitable<void> connection::wait_for_input(deadline limit) {
  if (!wire_->holds_input()) return wait_out(obstacle::unreadable, limit);
  notify([] { return true; });
  return pause(limit);
}

void connection::wake() {
  if (!waiter_) return;
  waiter resume = std::move(*waiter_);
  waiter_.reset();
  resume();
}

void connection::notify(std::function<bool()> update) {
  boost::asio::post(socket_.get_executor(),
                    [self = shared_from_this(), update = std::move(update)] {
                      if (update()) self->wake();
                    });
}

bool connection::write_expired(deadline since) const {
  return has_passed(since + (site_->draining ? drain_patience : site_->settings.body_timeout));
}

awaitable<bool> connection::write_all(std::string_view content, bool more) {
  for (deadline since = deadline_in({}); !content.empty();) {
    const moved sent = wire_->write(content, more);
    content.remove_prefix(sent.size);
    if (sent.size > 0) {
      since = deadline_in({});
      continue;
    }
    if (sent.blocked == obstacle::closed || write_expired(since)) co_return false;
    co_await wait_out(sent.blocked, since + site_->settings.body_timeout);
  }
  co_return true;
}

awaitable<void> connection::linger() {
  std::string().swap(input);
  wire_->end_output();
  const deadline since = deadline_in({});
  while (drop_input(socket_.native_handle()) &&
         !has_passed(since + (site_->draining || is_surplus ? drain_patience : linger_time)))
    co_await wait_out(obstacle::unreadable, since + drain_patience);
}

void connection::close() {
  boost::system::error_code ignored;
  std::ignore = socket_.close(ignored);
  waiter_.reset();
}

awaitable<buffer_pool::block> wait_for_buffer(connection& link) {
  site& home = link.home();
  const auto slot = std::make_shared<buffer_pool::block>();
  const buffer_pool::ticket place =
      home.buffers->take_later([self = link.weak_from_this(), slot](buffer_pool::block given) {
        if (const auto alive = self.lock())
          alive->notify([slot, given = std::move(given)]() mutable {
            *slot = std::move(given);
            return true;
          });
      });
  const deadline limit = deadline_in(home.settings.body_timeout);
  while (!*slot) {
    if (home.draining) throw failure(shutting_down());
    if (has_passed(limit)) fail(errc::overloaded, "The server has no buffer free. Try again.");
    co_await link.pause(limit);
  }
  co_return std::move(*slot);
}

}  // namespace berth::http
