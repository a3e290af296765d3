#pragma once

// AWS Signature Version 4, for S3.

#include <chrono>
#include <map>
#include <string>
#include <string_view>

namespace berth::s3 {

struct credentials {
  std::string access_key;
  std::string secret_key;
  std::string session_token;
};

/// Query parameters, or headers with lower-case names. Sorted, as a signature needs them.
using fields = std::map<std::string, std::string>;

/// What a signature covers. `path` is encoded already, and `headers` includes `host`.
struct signable {
  std::string method;
  std::string path;
  fields query;
  fields headers;
};

struct signer {
  credentials keys;
  std::string region;
  std::chrono::system_clock::time_point now;

  /// Adds `authorization` and the headers that go with it. `payload_hash` is a SHA-256 in hex.
  void sign(signable& request, const std::string& payload_hash) const;
  /// Adds the query parameters that let anyone make the request for so long.
  void presign(signable& request, std::chrono::seconds lifetime) const;
};

/// Percent-encodes all but unreserved characters. `encode_path` also leaves slashes.
std::string encode_path(std::string_view path);
std::string encode_query(const fields& query);

}  // namespace berth::s3
