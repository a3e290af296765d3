#include <caf/io/middleman.hpp>
#include <caf/openssl/manager.hpp>
#include <caf/openssl/remote_actor.hpp>
#include <caf/uri.hpp>
#include <fstream>

#include "berth/client.hpp"

namespace berth::client {
namespace {

[[noreturn]] void refuse_options(const std::string& message) {
  throw failure(remote::fault::invalid_request, "invalid-request", message);
}

std::string readable(const std::filesystem::path& file) {
  if (!std::ifstream(file)) refuse_options("Cannot read " + file.string() + ".");
  return file;
}

}  // namespace

connection::connection(options settings) : settings_(std::move(settings)), system_(configured()) {
  gateway();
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
  config_.openssl_cafile = readable(settings_.tls_directory / "ca.pem");
  config_.openssl_certificate = readable(settings_.tls_directory / "cert.pem");
  config_.openssl_key = readable(settings_.tls_directory / "key.pem");
  return config_.load<caf::openssl::manager>();
}

remote::gateway connection::gateway() {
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
