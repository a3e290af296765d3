#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "actors/node.hpp"

namespace berth::remote {

struct port_options {
  std::string host;
  std::uint16_t port = 0;
  /// Holds `ca.pem`, `cert.pem` and `key.pem`.
  std::filesystem::path tls_directory;
  /// Instead, no TLS, on a loopback address only.
  bool plain_loopback = false;
  duration handshake_timeout = std::chrono::seconds{10};
  /// A lease ends after so long without a message.
  duration silence = std::chrono::seconds{60};
};

/// Serves the gateway to networked actors, on threads and in an actor system of its own.
class port {
 public:
  /// Throws `failure` for options that it cannot serve. `server` must outlive it.
  port(const node& server, const port_options& options);
  /// Closes all connections, and releases their leases.
  ~port();
  port(const port&) = delete;
  port& operator=(const port&) = delete;

  std::uint16_t number() const;

 private:
  class listener;
  std::unique_ptr<listener> listener_;
};

}  // namespace berth::remote
