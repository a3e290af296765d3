#include "io/http/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <system_error>

#include "base/event_loop.hpp"
#include "io/http/problem.hpp"

namespace berth::http {
namespace {

/// Tries once to answer, unencrypted, a client that forgot the `s` of `https`.
void refuse_plain_http(int socket) {
  const response answer =
      problem({.code = errc::invalid_request, .message = "This port speaks TLS. Use https://."});
  const std::string text =
      "HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Type: " + answer.content_type +
      "\r\nContent-Length: " + std::to_string(answer.body.size()) + "\r\n\r\n" + answer.body;
  make_plain_transport(socket)->write(text, false);
}

/// OpenSSL works on the socket itself, and gives its buffers back whenever they are empty. So an
/// idle connection holds none, where Asio's stream would hold four.
class tls_transport final : public transport {
 public:
  tls_transport(SSL_CTX* context, int socket) : ssl_(SSL_new(context), SSL_free), socket_(socket) {
    if (!ssl_ || SSL_set_fd(ssl_.get(), socket) != 1) throw std::bad_alloc();
    SSL_set_accept_state(ssl_.get());
  }

  io_result read(std::span<char> buffer) override {
    const io_result done = repeat(buffer.size(), [&](std::size_t at, std::size_t* count) {
      return SSL_read_ex(ssl_.get(), buffer.data() + at, buffer.size() - at, count);
    });
    holds_input_ = done.size == buffer.size() || ended_;
    return done;
  }

  io_result write(std::string_view content, bool /*more*/) override {
    return repeat(content.size(), [&](std::size_t at, std::size_t* count) {
      return SSL_write_ex(ssl_.get(), content.data() + at, content.size() - at, count);
    });
  }

  io_result send_file(int file, std::uint64_t offset, std::size_t size) override {
    note_blocking_call();
    const std::span<char> piece = scratch(size);
    const ssize_t count = ::pread(file, piece.data(), piece.size(), static_cast<off_t>(offset));
    if (count <= 0) return {.status = io_status::closed};
    return write({piece.data(), static_cast<std::size_t>(count)}, false);
  }

  void end_output() override {
    if (!failed_) SSL_shutdown(ssl_.get());
    ERR_clear_error();
    ::shutdown(socket_, SHUT_WR);
  }

 private:
  /// Repeats `step`, because OpenSSL transfers only one TLS record in each call.
  template <class Step>
  io_result repeat(std::size_t size, Step step) {
    if (failed_) return {.status = io_status::closed};
    ERR_clear_error();
    std::size_t total = 0;
    for (std::size_t count = 0; total < size; total += count) {
      if (step(total, &count) == 1) continue;
      const io_status status = last_status();
      return {.size = total, .status = total == 0 ? status : io_status::ok};
    }
    return {.size = total};
  }

  io_status last_status() {
    const int code = SSL_get_error(ssl_.get(), 0);
    if (code == SSL_ERROR_WANT_READ) return io_status::want_read;
    if (code == SSL_ERROR_WANT_WRITE) return io_status::want_write;
    ended_ = true;
    failed_ = code != SSL_ERROR_ZERO_RETURN;
    if (code == SSL_ERROR_SSL && ERR_GET_REASON(ERR_peek_error()) == SSL_R_HTTP_REQUEST)
      refuse_plain_http(socket_);
    ERR_clear_error();
    return io_status::closed;
  }

  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  int socket_;
  bool ended_ = false;
  bool failed_ = false;
};

void expect_loaded(bool loaded, const std::string& what) {
  if (loaded) return;
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  const char* text = ERR_reason_error_string(code);
  const std::string reason = ERR_SYSTEM_ERROR(code)
                                 ? std::generic_category().message(ERR_GET_REASON(code))
                                 : std::string(text != nullptr ? text : "unknown error");
  fail(errc::invalid_request, "Cannot use " + what + ": " + reason + ".");
}

}  // namespace

tls_identity::tls_identity(std::string certificate_path, std::string key_path)
    : certificate_path_(std::move(certificate_path)), key_path_(std::move(key_path)) {
  if (certificate_path_.empty() || key_path_.empty())
    fail(errc::invalid_request, "TLS needs both a certificate and its key.");
  reload();
}

void tls_identity::reload() {
  ERR_clear_error();
  std::shared_ptr<SSL_CTX> fresh(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = fresh.get();
  expect_loaded(context != nullptr, "TLS");
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_read_ahead(context, 1);
  // An encrypted key fails, instead of asking at the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  expect_loaded(SSL_CTX_use_certificate_chain_file(context, certificate_path_.c_str()) == 1,
                "the TLS certificate " + certificate_path_);
  expect_loaded(SSL_CTX_use_PrivateKey_file(context, key_path_.c_str(), SSL_FILETYPE_PEM) == 1 &&
                    SSL_CTX_check_private_key(context) == 1,
                "the TLS key " + key_path_);
  const std::scoped_lock lock(mutex_);
  context_ = std::move(fresh);
}

std::unique_ptr<transport> tls_identity::make_transport(int socket) const {
  const std::scoped_lock lock(mutex_);
  return std::make_unique<tls_transport>(context_.get(), socket);
}

}  // namespace berth::http
