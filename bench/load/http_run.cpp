#include "http_client.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/url/url.hpp>
#include <deque>
#include <functional>

#include "runs.hpp"

namespace berth::bench {
namespace {

/// Bounds each stage of a run, beyond the time that was asked for.
constexpr std::chrono::minutes patience{10};
/// How many clients connect, prepare or check at once, so that no listen queue overflows.
constexpr std::size_t untimed_clients = 16;

http_target target_of(const workload& work, const corpus& files, const boost::urls::url& url) {
  std::string host(url.encoded_host_and_port());
  auto fields = " HTTP/1.1\r\nHost: " + host + "\r\n";
  if (!work.key.empty() && work.speaks != dialect::s3)
    fields += "Authorization: Bearer " + work.key + "\r\n";
  if (work.speaks == dialect::tus || work.speaks == dialect::tus_with_upload)
    fields += "Tus-Resumable: 1.0.0\r\n";
  if (work.speaks == dialect::draft) fields += "Upload-Draft-Interop-Version: 6\r\n";
  auto query = url.has_query() ? "?" + std::string(url.encoded_query()) : "";
  return {work, files, std::string(url.encoded_path()), query, host, fields};
}

/// All the clients of a run, on one thread.
class http_run {
 public:
  http_run(const workload& work, const corpus& files, const boost::urls::url& url)
      : work_(work),
        files_(files),
        target_(target_of(work, files, url)),
        secure_(url.scheme() == "https") {
    tls_.set_verify_mode(asio::ssl::verify_peer);
    if (secure_ && work.trust.empty()) tls_.set_default_verify_paths();
    if (secure_ && !work.trust.empty()) tls_.load_verify_file(work.trust);
    std::string service(url.has_port() ? url.port() : url.scheme());
    server_ = asio::ip::tcp::resolver(io_).resolve(url.host_address(), service)->endpoint();
  }

  /// Each stage has new connections, since a server may close those that have been idle.
  void connect(std::size_t count) {
    clients_.clear();
    for (std::size_t i = 0; i < count; ++i)
      clients_.emplace_back(io_, secure_ ? &tls_ : nullptr, target_);
    for_each(count, [&](http_client&, std::size_t i) { return clients_[i].connect(server_); });
  }

  std::vector<transfer> upload_stock() {
    std::vector<transfer> stock(work_.stock * work_.clients);
    connect(untimed_clients);
    for_each(stock.size(), [&](http_client& client, std::size_t i) -> asio::awaitable<void> {
      stock[i] = {.index = i, .location = co_await client.upload(i)};
    });
    return stock;
  }

  void time(meter& gauge, const std::vector<transfer>& stock) {
    connect(work_.clients);
    gauge.start();
    std::size_t started = 0;
    on_clients(clients_.size(), [&](http_client& client) -> asio::awaitable<void> {
      auto own_stock = started++ * work_.stock;
      for (std::size_t turn = 0; auto next = gauge.next(); ++turn) {
        if (work_.what == operation::download) {
          next->index = own_stock + turn % work_.stock;
          co_await client.download(stock[next->index], false);
        } else if (work_.what == operation::trickle) {
          next->location = co_await client.trickle(next->index);
        } else {
          next->location = co_await client.upload(next->index);
        }
        auto size = files_.at(next->index).size;
        gauge.finish(std::move(*next), size);
      }
    });
    gauge.stop();
  }

  void check(const std::vector<transfer>& stored) {
    connect(untimed_clients);
    for_each(stored.size(),
             [&](http_client& client, std::size_t i) { return client.download(stored[i], true); });
  }

  void remove(const std::vector<transfer>& stored) {
    connect(untimed_clients);
    for_each(stored.size(),
             [&](http_client& client, std::size_t i) { return client.remove(stored[i]); });
  }

 private:
  void on_clients(std::size_t count,
                  const std::function<asio::awaitable<void>(http_client&)>& body) {
    for (std::size_t i = 0; i < count; ++i)
      asio::co_spawn(io_, body(clients_[i]), [](const std::exception_ptr& thrown) {
        if (thrown) std::rethrow_exception(thrown);
      });
    io_.restart();
    io_.run_for(patience + std::chrono::seconds(static_cast<int>(work_.seconds)));
    if (!io_.stopped()) throw std::runtime_error("The server has stopped answering.");
  }

  void for_each(std::size_t count,
                const std::function<asio::awaitable<void>(http_client&, std::size_t)>& step) {
    std::size_t next = 0;
    on_clients(std::min(untimed_clients, clients_.size()),
               [&](http_client& client) -> asio::awaitable<void> {
                 while (next < count) co_await step(client, next++);
               });
  }

  const workload& work_;
  const corpus& files_;
  http_target target_;
  bool secure_;
  asio::ip::tcp::endpoint server_;
  asio::io_context io_{1};
  asio::ssl::context tls_{asio::ssl::context::tls_client};
  std::deque<http_client> clients_;
};

}  // namespace

std::size_t run_over_http(const workload& work, const corpus& files, meter& gauge) {
  http_run run(work, files, boost::urls::url(work.url));
  std::vector<transfer> stored;
  if (work.what == operation::download) stored = run.upload_stock();
  run.time(gauge, stored);
  if (work.what != operation::download) stored = gauge.to_check();
  run.check(stored);
  if (work.remove) run.remove(work.what == operation::download ? stored : gauge.uploads());
  return stored.size();
}

}  // namespace berth::bench
