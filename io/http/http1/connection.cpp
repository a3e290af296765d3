#include "io/http/http1/connection.hpp"

#include <sys/socket.h>

#include "io/http/dispatch.hpp"
#include "io/http/http1/exchange.hpp"

namespace berth::http::http1 {
namespace {

constexpr duration linger_time = std::chrono::seconds{5};
/// How long a server that is shutting down waits for a peer.
constexpr duration drain_timeout = std::chrono::seconds{1};

/// Discards the input that is waiting. Returns false once the peer has closed its end.
bool drop_input(int socket) {
  const ssize_t count = ::recv(socket, nullptr, std::size_t{4} << 20, MSG_TRUNC);
  return count > 0 || (count < 0 && errno == EAGAIN);
}

}  // namespace

connection::connection(std::shared_ptr<server_state> state, socket_type socket,
                       std::unique_ptr<transport> its_transport, peer_info its_peer)
    : waiter(socket.get_executor()),
      peer(std::move(its_peer)),
      server_(std::move(state)),
      slot_(server_->connections, *this),
      socket_(std::move(socket)),
      transport_(std::move(its_transport)) {
  socket_.non_blocking(true);
}

task<> connection::serve_requests() {
  const options& settings = server_->settings;
  for (duration idle = settings.header_timeout;; idle = settings.body_timeout) {
    exchange current(*this);
    try {
      if (!co_await current.read_head(deadline_in(idle))) co_return;
      current.is_over_limit = !slot_.begin_request();
      co_await dispatch(current);
    } catch (...) {
      current.recognize_unparsed_head();
      answer_with_fault(current);
    }
    if (!current.is_answered()) co_await current.send_answer(current.answer.body.size());
    current.record();
    if (current.is_aborted()) co_return;
    slot_.become_idle();
    if (!current.keeps_alive()) break;
  }
  co_await linger();
}

waiter::suspension connection::wait_for_socket(io_status status, deadline limit) {
  const bool for_output = status == io_status::want_write;
  bool& watching = for_output ? watches_output_ : watches_input_;
  if (!std::exchange(watching, true))
    socket_.async_wait(for_output ? socket_type::wait_write : socket_type::wait_read,
                       [self = shared_from_this(), &watching](boost::system::error_code) {
                         watching = false;
                         self->wake();
                       });
  return pause(limit);
}

waiter::suspension connection::wait_to_read(io_status last, deadline limit) {
  if (last == io_status::want_write || !transport_->holds_input())
    return wait_for_socket(last, limit);
  notify([] { return true; });
  return pause(limit);
}

bool connection::write_failed(io_status last, deadline since) const {
  return last == io_status::closed || slot_.is_evicted() ||
         has_passed(since + (server_->draining ? drain_timeout : server_->settings.body_timeout));
}

task<bool> connection::write_all(std::string_view content, bool more) {
  for (deadline since = deadline_in({}); !content.empty();) {
    const io_result sent = transport_->write(content, more);
    content.remove_prefix(sent.size);
    if (sent.size > 0) {
      since = deadline_in({});
      continue;
    }
    if (write_failed(sent.status, since)) co_return false;
    co_await wait_for_socket(sent.status, since + server_->settings.body_timeout);
  }
  co_return true;
}

task<> connection::linger() {
  std::string().swap(input);
  transport_->end_output();
  const deadline since = deadline_in({});
  while (drop_input(socket_.native_handle()) && !slot_.is_evicted() &&
         !has_passed(since + (server_->draining ? drain_timeout : linger_time)))
    co_await wait_for_socket(io_status::want_read, since + drain_timeout);
}

void connection::close() {
  boost::system::error_code ignored;
  slot_.close();
  if (is_lent_to_worker)
    std::ignore = socket_.shutdown(socket_type::shutdown_both, ignored);
  else
    std::ignore = socket_.close(ignored);
  destroy_coroutine();
}

}  // namespace berth::http::http1
