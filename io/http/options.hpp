#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/http/route.hpp"

namespace berth::http {

class endpoint;

/// A request that has ended. The views last as long as the call that gets them.
struct request_record {
  std::string_view request_id;
  /// Empty unless the request is about one upload.
  std::string_view upload_id;
  /// One of the standard methods, or `OTHER`. Fit to be a metric's label.
  std::string_view method;
  /// `create`, `append`, `offset`, `terminate`, `download`, `options`, a route's path, or `none`.
  std::string_view route;
  /// The client's address, as far as trusted proxies tell.
  std::string_view client;
  /// 499 if the client left before it was answered.
  unsigned status = 0;
  /// The bytes of the request's body and of the answer's body, without headers.
  std::uint64_t bytes_received = 0;
  std::uint64_t bytes_sent = 0;
  std::chrono::microseconds elapsed{};
  /// Null unless the answer was a problem document.
  const error* cause = nullptr;
};

struct options {
  /// An address or a name. Port 0 takes a free one.
  std::string host = "127.0.0.1";
  std::uint16_t port = 1080;
  /// PEM files. With them the port speaks TLS.
  std::string tls_certificate;
  std::string tls_key;

  /// Where uploads are made, as this server sees the path.
  std::string base_path = "/files/";
  /// What clients put before this server's paths. Empty takes it from each request.
  std::string public_url;
  /// The addresses or CIDR networks whose `Forwarded` and `X-Forwarded-*` headers are believed.
  std::vector<std::string> trusted_proxies;
  /// Sends 104 answers even to requests that came through a proxy.
  bool proxy_passes_104 = false;
  /// Origins such as `https://app.example.com` or `https://*.example.com`. Empty or `*` allows all.
  std::vector<std::string> allowed_origins;

  /// The largest upload, as the server announces it to clients. The actors enforce it.
  std::uint64_t max_size = std::uint64_t{1} << 40;
  std::size_t max_header_bytes = std::size_t{64} << 10;
  /// How long a TLS handshake may take, and how long a header may take from its first byte.
  duration header_timeout = std::chrono::seconds{10};
  /// How long a peer may be silent within a body, in either direction, or between requests.
  duration body_timeout = std::chrono::seconds{60};
  /// How long an answer may stay open while the server waits for the verifier's verdict.
  duration longest_verification = std::chrono::minutes{20};
  /// The memory for all body buffers together.
  std::size_t buffer_bytes = std::size_t{128} << 20;
  /// Zero means as many as the limit on file descriptors allows, which also caps any other value.
  std::size_t max_connections = 0;
  /// A download from S3 needs more descriptors than one from a file.
  bool stores_in_s3 = false;
  /// Fills `caller::request`, which hooks need.
  bool describe_requests = false;

  /// Serves the base path. It must be set.
  std::shared_ptr<endpoint> uploads;
  /// A request outside the base path goes to the first route that matches.
  std::vector<route> routes;
  /// Called for each request, on its connection's thread. It must not block.
  std::function<void(const request_record&)> observe;
};

}  // namespace berth::http
