#pragma once

#include <boost/asio/ssl/context.hpp>
#include <chrono>
#include <filesystem>
#include <set>
#include <string>

#include "berth/detail/channel.hpp"

namespace berth::remote {

struct certificate_holder {
  std::string name;
  std::chrono::sys_seconds expires_at;
};

/// The server's side of the actor port's TLS, set up from the files in a directory. It is not
/// thread-safe.
class mutual_tls {
 public:
  /// Throws `failure` if the directory is not fit for use.
  explicit mutual_tls(std::filesystem::path directory);

  /// Loads a new certificate and new revocations. If a file cannot be used, it logs that once, and
  /// what was loaded before stays in force.
  void refresh();

  tls_session new_session() { return {SSL_new(context_.native_handle()), SSL_free}; }
  /// The client of a finished handshake. It logs a warning if the certificate expires soon.
  static certificate_holder client_of(const SSL* session);
  /// Why this client may not be connected now, or null if it may.
  const char* refusal_of(const certificate_holder& client) const;

 private:
  void review_own_certificate();

  std::filesystem::path directory_;
  /// The text of the certificates that `context_` was made from.
  std::string loaded_;
  boost::asio::ssl::context context_;
  std::set<std::string> revoked_;
  std::string last_problem_;
  std::chrono::steady_clock::time_point next_review_;
};

}  // namespace berth::remote
