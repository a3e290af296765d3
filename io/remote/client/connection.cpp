#include <openssl/err.h>
#include <openssl/ssl.h>

#include <caf/io/middleman.hpp>
#include <caf/openssl/manager.hpp>
#include <caf/openssl/remote_actor.hpp>
#include <caf/uri.hpp>

#include "berth/client.hpp"

namespace berth::client {
namespace {

[[noreturn]] void refuse_options(const std::string& message) {
  throw failure(remote::fault::invalid_request, "invalid-request", message);
}

/// CAF reads these files at each connection, and never answers if one is bad.
void require_identity(const caf::actor_system_config& config) {
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> trial(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  auto require = [&](int (*load)(SSL_CTX*, const char*), const std::string& file) {
    if (load(trial.get(), file.c_str()) == 1) return;
    ERR_clear_error();
    refuse_options(file + " is missing, unreadable or not what `berth certificates` writes.");
  };
  require(SSL_CTX_load_verify_file, config.openssl_cafile);
  require(SSL_CTX_use_certificate_chain_file, config.openssl_certificate);
  require([](SSL_CTX* tls,
             const char* file) { return SSL_CTX_use_PrivateKey_file(tls, file, SSL_FILETYPE_PEM); },
          config.openssl_key);
}

}  // namespace

connection::connection(options settings) : settings_(std::move(settings)), system_(configured()) {
  gateway();
}

connection::~connection() = default;

std::unique_ptr<session> connection::borrow_session() {
  if (std::scoped_lock lock(mutex_); connected_ && !idle_.empty()) {
    auto idle = std::move(idle_.back());
    idle_.pop_back();
    return idle;
  }
  return std::make_unique<session>(*this);
}

void connection::give_back(std::unique_ptr<session> idle) {
  std::scoped_lock lock(mutex_);
  if (idle->unanswered() == 0) idle_.push_back(std::move(idle));
}

caf::actor_system_config& connection::configured() {
  auto address = caf::make_uri(settings_.address);
  if (!address || address->scheme() != "actor" || address->authority().port == 0)
    refuse_options("'" + settings_.address + "' is not actor://HOST:PORT.");
  const auto& host = address->authority().host;
  const auto* name = caf::get_if<std::string>(&host);
  host_ = name != nullptr ? *name : to_string(caf::get<caf::ip_address>(host));
  port_ = address->authority().port;

  if (settings_.plain_loopback == !settings_.tls_directory.empty())
    refuse_options("Give either a directory of certificates or plain loopback for the actor port.");
  if (settings_.plain_loopback && !remote::is_loopback(host_))
    refuse_options(host_ + " is no loopback address, so it needs TLS.");

  remote::configure(config_);
  remote::use_one_thread(config_);
  if (settings_.plain_loopback) return config_;
  config_.openssl_cafile = settings_.tls_directory / "ca.pem";
  config_.openssl_certificate = settings_.tls_directory / "cert.pem";
  config_.openssl_key = settings_.tls_directory / "key.pem";
  return config_.load<caf::openssl::manager>();
}

remote::gateway connection::gateway() {
  std::scoped_lock lock(mutex_);
  if (!connected_) {
    idle_.clear();
    gateway_ = connect();
    connected_ = true;
    gateway_->attach_functor([this] { connected_ = false; });
  }
  return gateway_;
}

remote::gateway connection::connect() {
  if (!settings_.plain_loopback) require_identity(config_);
  auto found = settings_.plain_loopback
                   ? system_.middleman().remote_actor<remote::gateway>(host_, port_)
                   : caf::openssl::remote_actor<remote::gateway>(system_, host_, port_);
  if (found) return *found;
  if (found.error() == caf::sec::unexpected_actor_messaging_interface)
    refuse_options(settings_.address + " does not speak version 1 of berth's actor protocol.");
  throw failure(remote::fault::unavailable, "unavailable",
                found.error() == caf::sec::cannot_connect_to_node
                    ? "Cannot connect to " + settings_.address + "."
                    : "The handshake with " + settings_.address +
                          " failed. Both sides need certificates from one CA, or plain loopback.");
}

}  // namespace berth::client
