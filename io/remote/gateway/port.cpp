#include "io/remote/gateway/port.hpp"

#include <openssl/err.h>
#include <spdlog/spdlog.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/io/basp_broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/send.hpp>
#include <optional>

#include <boost/core/noncopyable.hpp>
#include "base/encoding.hpp"
#include "berth/detail/channel.hpp"
#include "io/remote/gateway/gateway.hpp"
#include "io/remote/gateway/mutual_tls.hpp"

namespace berth::remote {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

constexpr long max_peers = 1024;
constexpr long max_handshakes = 256;
constexpr std::size_t max_unread_answer_bytes = 64 << 20;
/// How soon a revocation or a renewal takes effect.
constexpr std::chrono::seconds refresh_interval{1};

struct connected_client {
  certificate_holder holder;
  int socket = -1;
  /// Expires when the connection closes.
  std::weak_ptr<void> slot;
};

std::optional<mutual_tls> tls_for(const port_options& options) {
  const auto& directory = options.tls_directory;
  if (options.plain_loopback == !directory.empty())
    fail(errc::invalid_request,
         "actor-listen needs either actor-tls-dir, which `berth certificates` makes, or "
         "actor-plain-loopback.");
  if (options.plain_loopback) {
    if (is_loopback(options.host)) return std::nullopt;
    fail(errc::invalid_request,
         "actor-plain-loopback needs a loopback address, not " + options.host + ".");
  }
  return mutual_tls(directory);
}

tcp::acceptor listen_on(asio::thread_pool& thread, const port_options& options) {
  auto service = std::to_string(options.port);
  try {
    return {thread, tcp::resolver(thread).resolve(options.host, service)->endpoint()};
  } catch (const boost::system::system_error& thrown) {
    fail(errc::unavailable, "Cannot listen for actors on " + options.host + ":" + service + ": " +
                                thrown.code().message() + ".");
  }
}

const char* take_refusal(const SSL* session) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  auto verdict = SSL_get_verify_result(session);
  if (verdict != X509_V_OK) return X509_verify_cert_error_string(verdict);
  return reason != nullptr ? reason : "no TLS handshake";
}

caf::actor_system_config& for_gateway(caf::actor_system_config& config) {
  configure(config);
  use_one_thread(config);
  return config;
}

}  // namespace

/// Accepts connections and does the TLS handshake itself, so that CAF only gets authenticated
/// peers. CAF's own TLS acceptor spins on a silent connection, and ends the process if it cannot
/// reread a certificate.
class port::listener : boost::noncopyable {
 public:
  listener(const node& server, const port_options& options)
      : handshake_timeout_(options.handshake_timeout),
        tls_(tls_for(options)),
        acceptor_(listen_on(thread_, options)),
        number_(acceptor_.local_endpoint().port()),
        gateway_(spawn_gateway(system_, server, options)) {
    asio::co_spawn(thread_, accept_all(), asio::detached);
    if (tls_) asio::co_spawn(thread_, follow_certificates(), asio::detached);
  }

  ~listener() {
    thread_.stop();
    thread_.join();
    caf::anon_send_exit(gateway_, caf::exit_reason::kill);
  }

  std::uint16_t number() const { return number_; }

 private:
  asio::awaitable<void> accept_all() {
    for (asio::steady_timer pause(thread_);;) {
      auto socket = std::make_shared<tcp::socket>(thread_);
      boost::system::error_code problem;
      co_await acceptor_.async_accept(*socket, asio::redirect_error(asio::use_awaitable, problem));
      if (problem) {
        pause.expires_after(std::chrono::milliseconds{100});
        co_await pause.async_wait(asio::use_awaitable);
      } else if (peers_.use_count() <= max_peers && handshakes_.use_count() <= max_handshakes) {
        asio::co_spawn(thread_, admit(socket, handshakes_), asio::detached);
      }
    }
  }

  asio::awaitable<void> admit(std::shared_ptr<tcp::socket> socket, std::shared_ptr<void> /*slot*/) {
    tls_session session = tls_ ? tls_->new_session() : tls_session(nullptr, SSL_free);
    if (tls_) {
      if (!session) co_return;
      if (!co_await shake_hands(socket, session.get())) co_return;
    }
    const auto slot = std::make_shared<std::shared_ptr<void>>(peers_);
    if (tls_) {
      const connected_client client{mutual_tls::client_of(session.get()), socket->native_handle(),
                                    slot};
      if (must_leave(client)) co_return;
      std::erase_if(clients_, [](const auto& each) { return each.slot.expired(); });
      clients_.push_back(client);
    }
    auto broker = system_.middleman().named_broker<caf::io::basp_broker>(caf::atom("BASP"));
    caf::anon_send(
        broker, caf::publish_atom_v,
        make_channel(system_, socket->release(), std::move(session), max_unread_answer_bytes, slot),
        number_, caf::actor_cast<caf::strong_actor_ptr>(gateway_),
        system_.message_types<gateway_with_owners>());
  }

  bool must_leave(const connected_client& client) const {
    const char* reason = tls_->refusal_of(client.holder);
    if (reason != nullptr)
      spdlog::warn("The actor port shuts out '{}': {}", printable(client.holder.name), reason);
    return reason != nullptr;
  }

  asio::awaitable<void> follow_certificates() {
    for (asio::steady_timer pause(thread_);;) {
      pause.expires_after(refresh_interval);
      co_await pause.async_wait(asio::use_awaitable);
      tls_->refresh();
      std::erase_if(clients_, [&](const connected_client& client) {
        if (client.slot.expired()) return true;
        if (!must_leave(client)) return false;
        disconnect(client);
        return true;
      });
    }
  }

  /// Shuts the client's socket down on CAF's thread. CAF closes sockets there, so only there does
  /// an unexpired `slot` prove that the descriptor still belongs to this client.
  void disconnect(const connected_client& client) {
    system_.middleman().run_later([client] {
      if (!client.slot.expired()) ::shutdown(client.socket, SHUT_RDWR);
    });
  }

  asio::awaitable<bool> shake_hands(std::shared_ptr<tcp::socket> socket, SSL* session) {
    asio::steady_timer deadline(thread_, handshake_timeout_);
    deadline.async_wait([socket](boost::system::error_code cancelled) {
      if (!cancelled) std::ignore = socket->close(cancelled);
    });
    auto peer = socket->remote_endpoint().address().to_string();
    socket->native_non_blocking(true);
    SSL_set_fd(session, socket->native_handle());
    while (socket->is_open()) {
      auto cause = SSL_get_error(session, SSL_accept(session));
      if (cause == SSL_ERROR_NONE) co_return true;
      if (cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_WANT_WRITE) {
        spdlog::warn("The actor port refused {}: {}", peer, take_refusal(session));
        break;
      }
      auto awaited = cause == SSL_ERROR_WANT_READ ? socket->wait_read : socket->wait_write;
      co_await socket->async_wait(awaited, asio::use_awaitable);
    }
    co_return false;
  }

  duration handshake_timeout_;
  std::optional<mutual_tls> tls_;
  std::vector<connected_client> clients_;
  /// Each connection holds a copy of one of these pointers, so their use counts are the numbers of
  /// authenticated peers and of unfinished handshakes.
  std::shared_ptr<void> peers_ = std::make_shared<char>();
  std::shared_ptr<void> handshakes_ = std::make_shared<char>();
  asio::thread_pool thread_{1};
  tcp::acceptor acceptor_;
  std::uint16_t number_;
  caf::actor_system_config config_;
  caf::actor_system system_{for_gateway(config_)};
  gateway gateway_;
};

port::port(const node& server, const port_options& options)
    : listener_(std::make_unique<listener>(server, options)) {}

port::~port() = default;

std::uint16_t port::number() const {
  return listener_->number();
}

}  // namespace berth::remote
