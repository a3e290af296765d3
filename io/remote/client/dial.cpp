#include "dial.hpp"

#include <netdb.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>
#include <unistd.h>

#include <caf/io/middleman.hpp>
#include <csignal>
#include <future>

#include "berth/detail/channel.hpp"

namespace berth::client {
namespace {

/// The most bytes that may wait to be sent. It is well above all the windows that a server grants.
constexpr std::size_t max_unsent_request_bytes = 256 << 20;

/// Blocks SIGPIPE on this thread, since OpenSSL's writes can raise it. A library must not change
/// how the whole process handles a signal, so the client writes only on its own threads.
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
  if (X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(tls.get()))) < 0)
    refuse_options((directory / "cert.pem").string() +
                   " has expired. Renew it with `berth certificates DIR --renew`.");
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_3_VERSION);
  SSL_CTX_set_verify(tls.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_mode(tls.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  remote::tls_session made(SSL_new(tls.get()), SSL_free);
  if (!made) throw std::bad_alloc();
  return made;
}

void expect_host(SSL* session, const std::string& host) {
  X509_VERIFY_PARAM* checks = SSL_get0_param(session);
  X509_VERIFY_PARAM_set_hostflags(
      checks, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  // With an empty name, OpenSSL would check none.
  if (host.empty() || (X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) != 1 &&
                       X509_VERIFY_PARAM_set1_host(checks, host.data(), host.size()) != 1))
    refuse_options("'" + host + "' is no host name.");
}

/// Throws the error for a failed handshake, and names any known fault of the server's certificate.
[[noreturn]] void fail_tls(const SSL* session, const options& settings, const std::string& host) {
  const long verdict = SSL_get_verify_result(session);
  const std::string subject = "The certificate of " + settings.address;
  if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
    refuse_options(subject + " is not made for the host " + host +
                   ". If this is the right server, run `berth certificates DIR --host " + host +
                   "`, and give it the new DIR/server.");
  if (verdict == X509_V_ERR_CERT_HAS_EXPIRED)
    refuse_options(subject + " has expired. Renew it with `berth certificates DIR --renew`.");
  fail_handshake(settings);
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
    if (tls) expect_host(tls.get(), host);
    int socket = connect_socket(settings, host, port);
    if (tls && (SSL_set_fd(tls.get(), socket) != 1 || SSL_connect(tls.get()) != 1)) {
      ::close(socket);
      fail_tls(tls.get(), settings, host);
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
                    "certificates from one CA that are not revoked, or plain loopback.");
}

}  // namespace berth::client
