#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include <boost/core/noncopyable.hpp>
#include "actors/node.hpp"
#include "io/remote/gateway/change_counts.hpp"

namespace berth::remote {

/// A request that has been answered. It is valid during the observer's call.
struct request_record {
  /// The message's name, such as `append`.
  std::string_view request;
  /// Empty if the request is not about a single upload.
  std::string_view upload_id;
  std::uint64_t bytes_received = 0;
  std::uint64_t bytes_sent = 0;
  std::chrono::microseconds elapsed{};
  /// Null for a success.
  const error* cause = nullptr;
};
using request_observer = std::function<void(const request_record&)>;

/// Returns an append's content, copied if useful to memory aligned for a direct write at `offset`.
using content_placer =
    std::function<bytes(const std::string& tenant, std::string content, std::uint64_t offset)>;

struct port_options {
  std::string host;
  std::uint16_t port = 0;
  /// Holds `ca.pem`, `cert.pem` and `key.pem`, and may hold `revoked.txt`.
  std::filesystem::path tls_directory;
  /// Serves without TLS, in place of `tls_directory`. The address must be a loopback address.
  bool plain_loopback = false;
  duration handshake_timeout = std::chrono::seconds{10};
  /// A lease ends when its client has sent nothing for this long.
  duration silence = std::chrono::seconds{60};
  /// Both are called on the port's network thread.
  request_observer observe;
  content_placer place;
  /// Is required, and outlives the port.
  const change_counts* changes = nullptr;
};

/// Serves the gateway to networked actors, on threads and in an actor system of its own.
class port : boost::noncopyable {
 public:
  /// Throws `failure` for options that it cannot serve. `server` must outlive it.
  port(const node& server, const port_options& options);
  /// Closes all connections, and releases their leases.
  ~port();

  std::uint16_t number() const;

 private:
  class listener;
  std::unique_ptr<listener> listener_;
};

}  // namespace berth::remote
