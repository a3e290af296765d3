#pragma once

// A directory with a CA, an identity in `server/`, and one in a folder for each client. An identity
// is `ca.pem`, `cert.pem` and `key.pem`. Each is good for one role, so no client can pose as the
// server. All calls throw `failure`.

#include <chrono>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace berth::remote {

struct certificate_order {
  /// The clients' names. A client that already has a certificate keeps it.
  std::vector<std::string> clients;
  /// The names and addresses at which clients reach the server. If this is empty, an existing
  /// certificate keeps its names, and a first certificate gets this machine's.
  std::vector<std::string> hosts;
  /// Gives the server, and each client that is not revoked, a new certificate for the same key.
  bool renew = false;
  std::chrono::milliseconds lifetime = std::chrono::days{365};
};

struct issued_certificate {
  std::filesystem::path folder;
  /// Empty for a client.
  std::vector<std::string> hosts;
};

/// Makes the CA and the server's identity if they are missing, and then the certificates that
/// `order` asks for.
std::vector<issued_certificate> make_certificates(const std::filesystem::path& directory,
                                                  const certificate_order& order);

/// Revokes every certificate that was issued under these names. Returns the path of the revocation
/// file that the server reads.
std::filesystem::path revoke_clients(const std::filesystem::path& directory,
                                     const std::vector<std::string>& clients);

/// This file has one revoked client's name on each line.
inline constexpr const char* revocation_file = "revoked.txt";
/// The names in a folder's `revocation_file`, which need not exist.
std::set<std::string> read_revoked(const std::filesystem::path& folder);

}  // namespace berth::remote
