#pragma once

#include <openssl/types.h>

#include <memory>
#include <mutex>
#include <string>

#include "io/http/transport.hpp"

namespace berth::http {

/// A certificate and its key, from PEM files. Calls may come from any thread.
class tls_identity {
 public:
  /// Throws a `failure` that names the file at fault.
  tls_identity(std::string certificate_path, std::string key_path);

  /// Reads the files again. After a `failure`, the old certificate stays.
  void reload();

  /// Makes a TLS transport on the socket. The handshake happens within its first reads.
  std::unique_ptr<transport> make_transport(int socket) const;

 private:
  std::string certificate_path_;
  std::string key_path_;
  mutable std::mutex mutex_;
  std::shared_ptr<SSL_CTX> context_;
};

}  // namespace berth::http
