#pragma once

// Signed requests to one bucket, with retries. Keys are relative to the store's prefix.

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "persistence/content/open.hpp"
#include "persistence/content/s3/credentials.hpp"
#include "persistence/content/s3/xml.hpp"

namespace berth::s3 {

struct request {
  std::string method = "GET";
  /// Empty for the bucket itself.
  std::string key;
  fields query;
  fields headers;
  std::span<const std::string_view> body;
  /// The body's raw SHA-256, if the caller has that already.
  std::string body_digest;
  /// The root element that a success must have. Some operations report errors inside a 200.
  std::string_view expected_root;
  /// The S3 error codes that `send` returns in `reply::error`, and does not throw.
  std::vector<std::string_view> tolerated;
  /// The request is not sent again when its reply is lost.
  bool once = false;
  /// The server may work for minutes before it replies, so the timeout is ten times as long.
  bool lengthy = false;
};

struct reply {
  /// One of the tolerated codes, or empty for a success.
  std::string error;
  xml_element document;
  /// Gives the headers and the body of a success, if the request has no `expected_root`.
  std::unique_ptr<exchange> stream;
};

/// Sends requests to one bucket. It may be called from any thread.
class client {
 public:
  /// Throws `invalid_request` for a location or an endpoint that is malformed.
  client(const std::string& location, const s3_options& options,
         const aws_environment& environment);

  /// Signs and sends a request, with retries. Throws `no_space` or `unavailable` if it gives up.
  reply send(const request& wanted);

  /// Whether the signature covers the body's hash. That is needed only without TLS.
  bool signs_bodies() const { return scheme_ != "https://"; }

  /// Returns a short-lived signed URL for a GET of `key`. Does not block.
  std::string presign(const credentials& keys, const std::string& key, fields query) const;
  credentials current_credentials() { return credentials_.current(); }
  void stop() { network_.connections.stop(); }

  const std::string& bucket_name() const { return bucket_; }
  /// Returns the prefix of all keys, which is empty or ends with a slash.
  const std::string& prefix() const { return prefix_; }

 private:
  void choose_endpoint(std::string endpoint);
  signable address(std::string method, const std::string& key, fields query) const;
  std::string url_of(const signable& target) const;
  /// Sends the request once. If it throws, `may_retry` says whether another try may succeed.
  reply attempt(const request& wanted, const std::string& payload_hash, bool& may_retry);

  std::string bucket_;
  std::string prefix_;
  std::string region_;
  std::string scheme_;
  std::string host_;
  /// The bucket's path on the host: empty, or without a slash at its end.
  std::string root_;
  duration timeout_;
  transport network_;
  credential_chain credentials_;
};

}  // namespace berth::s3
