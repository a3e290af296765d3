#include "dial.hpp"

#include <netdb.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <caf/io/middleman.hpp>
#include <csignal>
#include <future>

#include "berth/detail/channel.hpp"

namespace berth::client {
namespace {

/// Well above all the windows that a server grants.
constexpr std::size_t max_unsent_request_bytes = 256 << 20;

/// OpenSSL's writes raise it. What the process does with the signal is not a library's to decide,
/// so they are made on threads of its own, which block it.
void block_sigpipe() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

remote::tls_session new_tls_session(const std::filesystem::path& directory) {
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  auto require = [&](int (*load)(SSL_CTX*, const char*), const char* name) {
    auto file = (directory / name).string();
    if (load(tls.get(), file.c_str()) != 1)
      refuse_options(file + " is missing, unreadable or not what `berth certificates` writes.");
  };
  require(SSL_CTX_load_verify_file, "ca.pem");
  require(SSL_CTX_use_certificate_chain_file, "cert.pem");
  require(
      [](SSL_CTX* into, const char* file) {
        return SSL_CTX_use_PrivateKey_file(into, file, SSL_FILETYPE_PEM);
      },
      "key.pem");
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_3_VERSION);
  SSL_CTX_set_verify(tls.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_mode(tls.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  remote::tls_session made(SSL_new(tls.get()), SSL_free);
  if (!made) throw std::bad_alloc();
  return made;
}

int connect_socket(const options& settings, const std::string& host, std::uint16_t port) {
  auto unreachable = [&](const std::string& why) {
    return failure(remote::fault::unavailable, "unavailable",
                   "Cannot connect to " + settings.address + ": " + why + ".");
  };
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (int problem = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &first))
    throw unreachable(gai_strerror(problem));
  std::unique_ptr<addrinfo, void (*)(addrinfo*)> found(first, freeaddrinfo);

  auto limit_ms = std::max<long>(settings.connect_timeout.count(), 1);
  const timeval limit{limit_ms / 1000, limit_ms % 1000 * 1000};
  int cause = 0;
  for (const auto* each = found.get(); each != nullptr; each = each->ai_next) {
    int socket = ::socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (socket >= 0 && setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
        setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
        ::connect(socket, each->ai_addr, each->ai_addrlen) == 0)
      return socket;
    cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
    if (socket >= 0) ::close(socket);
  }
  throw unreachable(std::generic_category().message(cause));
}

}  // namespace

caf::io::scribe_ptr dial(caf::actor_system& system, const options& settings,
                         const std::string& host, std::uint16_t port) {
  system.middleman().run_later(&block_sigpipe);
  auto open = [&] {
    block_sigpipe();
    auto tls = settings.plain_loopback ? remote::tls_session(nullptr, SSL_free)
                                       : new_tls_session(settings.tls_directory);
    int socket = connect_socket(settings, host, port);
    if (tls && (SSL_set_fd(tls.get(), socket) != 1 || SSL_connect(tls.get()) != 1)) {
      ::close(socket);
      fail_handshake(settings);
    }
    return remote::make_channel(system, socket, std::move(tls), max_unsent_request_bytes);
  };
  return std::async(std::launch::async, open).get();
}

void refuse_options(const std::string& message) {
  throw failure(remote::fault::invalid_request, "invalid-request", message);
}

void fail_handshake(const options& settings) {
  throw failure(remote::fault::unavailable, "unavailable",
                "The handshake with " + settings.address +
                    " failed or got no answer. It must be berth's actor port, and both sides need "
                    "certificates from one CA, or plain loopback.");
}

}  // namespace berth::client
