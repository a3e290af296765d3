#include "io/http/server.hpp"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <unordered_set>

#include "io/http/http1/connection.hpp"
#include "io/http/text.hpp"
#include "io/http/tls.hpp"

namespace berth::http {
namespace {

using http1::connection;
using tcp = boost::asio::ip::tcp;

constexpr duration sweep_interval{200};

/// Beside its socket, a download holds a file, or else a connection to S3 and the pair of
/// descriptors with which libcurl wakes itself. The reserve is for the spare connections, the
/// database, the hooks and the workers.
std::size_t connections_that_fit(const options& settings) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  const rlim_t reserved = std::clamp<rlim_t>(descriptors.rlim_cur / 4, 256, 1024);
  const std::size_t fitting =
      (std::max(descriptors.rlim_cur, reserved + 32) - reserved) / (settings.stores_in_s3 ? 4 : 2);
  if (settings.max_connections > fitting)
    spdlog::warn("max-connections is lowered to {}, because the limit on open files is {}.",
                 fitting, descriptors.rlim_cur);
  return settings.max_connections == 0 ? fitting : std::min(settings.max_connections, fitting);
}

options normalized(options settings) {
  std::string& path = settings.base_path;
  if (!path.starts_with('/')) path.insert(0, "/");
  if (!path.ends_with('/')) path += '/';
  for (std::string_view rest = std::string_view(path).substr(1); !rest.empty();)
    if (const auto name = take_until(rest, '/'); name.empty() || percent_encode(name) != name)
      fail(errc::invalid_request, "The base path \"" + path + "\" is not like /files/.");
  for (const route& mounted : settings.routes)
    if (path != "/" && (mounted.path + "/").starts_with(path))
      fail(errc::invalid_request,
           "The base path \"" + path + "\" would hide " + mounted.path + ".");
  settings.max_connections = connections_that_fit(settings);
  return settings;
}

std::string address_text(const boost::asio::ip::address& address) {
  if (address.is_v6() && address.to_v6().is_v4_mapped())
    return make_address_v4(boost::asio::ip::v4_mapped, address.to_v6()).to_string();
  return address.to_string();
}

/// The connections of one thread.
class shard {
 public:
  shard(boost::asio::io_context& context, const server_state& state)
      : context_(context), state_(state), timer_(context) {}

  boost::asio::io_context& context() const { return context_; }

  void add(std::shared_ptr<connection> client) {
    connections_.insert(std::move(client));
    if (!sweeping_) sweep_later();
  }

  void remove(const std::shared_ptr<connection>& client) {
    client->close();
    connections_.erase(client);
    if (connections_.empty() && state_.draining) timer_.cancel();
  }

  /// Wakes the connections whose deadline has passed, or all of them while the server drains.
  void sweep() {
    const deadline now = state_.draining ? deadline::max() : deadline_in({});
    std::vector<std::shared_ptr<connection>> due;
    for (const auto& client : connections_)
      if (client->is_overdue(now)) due.push_back(client);
    for (const auto& client : due) client->wake();
  }

  void close_all() {
    for (const auto& client : std::exchange(connections_, {})) client->close();
  }

 private:
  void sweep_later() {
    sweeping_ = !connections_.empty();
    if (!sweeping_) return;
    timer_.expires_after(sweep_interval);
    timer_.async_wait([this](boost::system::error_code) {
      sweep();
      sweep_later();
    });
  }

  boost::asio::io_context& context_;
  const server_state& state_;
  boost::asio::steady_timer timer_;
  std::unordered_set<std::shared_ptr<connection>> connections_;
  bool sweeping_ = false;
};

}  // namespace

/// Accepts on the first context, and hands connections to all contexts in turn. It is destroyed
/// only after the contexts have stopped, so handlers may refer to it.
class listener {
 public:
  listener(const std::vector<boost::asio::io_context*>& contexts,
           std::shared_ptr<server_state> shared)
      : state_(std::move(shared)),
        acceptor_(contexts.front()->get_executor()),
        retry_timer_(*contexts.front()) {
    const options& chosen = state_->settings;
    if (!chosen.tls_certificate.empty() || !chosen.tls_key.empty())
      tls.emplace(chosen.tls_certificate, chosen.tls_key);
    for (boost::asio::io_context* context : contexts)
      shards_.push_back(std::make_unique<shard>(*context, *state_));
    listen(chosen.host, chosen.port);
    accept();
  }

  ~listener() {
    for (const auto& each : shards_) each->close_all();
  }

  void drain(std::function<void()> then) {
    boost::asio::post(acceptor_.get_executor(), [this, then = std::move(then)] {
      drained_.push_back(then);
      state_->draining = true;
      acceptor_.close();
      for (const auto& each : shards_)
        boost::asio::post(each->context(), [&each] { each->sweep(); });
      report_if_drained();
    });
  }

  std::optional<tls_identity> tls;
  std::uint16_t port = 0;

 private:
  void listen(const std::string& host, std::uint16_t wanted_port) {
    try {
      tcp::resolver resolver(acceptor_.get_executor());
      const tcp::endpoint address =
          *resolver.resolve(host, std::to_string(wanted_port), tcp::resolver::passive).begin();
      acceptor_.open(address.protocol());
      acceptor_.set_option(tcp::acceptor::reuse_address(true));
      acceptor_.set_option(tcp::no_delay(true));  // Accepted sockets inherit it.
      acceptor_.bind(address);
      acceptor_.listen();
      port = acceptor_.local_endpoint().port();
    } catch (const boost::system::system_error& thrown) {
      fail(errc::unavailable, "Cannot listen on " + authority_of(host, wanted_port) + ": " +
                                  thrown.code().message() + ".");
    }
  }

  void accept() {
    // At the ceiling an idle connection is on its way out. New ones wait in the kernel's backlog.
    awaits_room_ = state_->open_connections >= state_->connections.ceiling();
    if (!acceptor_.is_open() || awaits_room_) return;
    shard& next = *shards_[accepted_++ % shards_.size()];
    acceptor_.async_accept(
        next.context(), peer_,
        [this, &next](boost::system::error_code code, connection::socket_type socket) {
          if (!acceptor_.is_open()) return;
          if (code) return accept_later(code);
          admit(next, std::move(socket));
          accept();
        });
  }

  void accept_later(const boost::system::error_code& cause) {
    spdlog::warn("Cannot accept a connection: {}", cause.message());
    retry_timer_.expires_after(sweep_interval);
    retry_timer_.async_wait([this](boost::system::error_code) { accept(); });
  }

  void admit(shard& owner, connection::socket_type socket) {
    const int descriptor = socket.native_handle();
    auto io = tls ? tls->make_transport(descriptor) : make_plain_transport(descriptor);
    peer_info peer{.address = address_text(peer_.address()), .port = peer_.port()};
    peer.is_trusted_proxy = state_->proxies.trusts(peer.address);
    ++state_->open_connections;
    auto client =
        std::make_shared<connection>(state_, std::move(socket), std::move(io), std::move(peer));
    client->slot().become_idle();
    boost::asio::post(owner.context(), [this, &owner, client = std::move(client)] {
      owner.add(client);
      client->start(serve(owner, client));
    });
  }

  task<> serve(shard& owner, std::shared_ptr<connection> client) {
    try {
      co_await client->serve_requests();
    } catch (...) {
      spdlog::error("A connection ended with an exception.");
    }
    // Closing the connection destroys this coroutine, so that waits until it has returned.
    boost::asio::post(owner.context(), [this, &owner, client] {
      owner.remove(client);
      count_closed();
    });
  }

  void count_closed() {
    const std::size_t before = state_->open_connections--;
    if (before == state_->connections.ceiling())
      boost::asio::post(acceptor_.get_executor(), [this] {
        if (awaits_room_) accept();
      });
    if (before == 1 && state_->draining)
      boost::asio::post(acceptor_.get_executor(), [this] { report_if_drained(); });
  }

  void report_if_drained() {
    if (state_->open_connections > 0) return;
    for (const auto& then : std::exchange(drained_, {})) then();
  }

  const std::shared_ptr<server_state> state_;
  tcp::acceptor::rebind_executor<boost::asio::io_context::executor_type>::other acceptor_;
  boost::asio::steady_timer retry_timer_;
  tcp::endpoint peer_;
  std::vector<std::unique_ptr<shard>> shards_;
  std::size_t accepted_ = 0;
  bool awaits_room_ = false;
  std::vector<std::function<void()>> drained_;
};

server::server(const std::vector<boost::asio::io_context*>& contexts, const node& actors,
               options settings)
    : state_(std::make_shared<server_state>(actors, normalized(std::move(settings)))),
      listener_(std::make_unique<listener>(contexts, state_)) {}

server::~server() = default;

std::uint16_t server::port() const {
  return listener_->port;
}

std::string server::url() const {
  if (!state_->proxies.public_url().empty()) return state_->proxies.public_url();
  return (listener_->tls ? "https://" : "http://") + authority_of(state_->settings.host, port());
}

void server::reload_certificates() {
  if (auto& tls = listener_->tls) tls->reload();
}

void server::drain(std::function<void()> then) {
  listener_->drain(std::move(then));
}

}  // namespace berth::http
