#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace berth {

/// `HOST:PORT`. An IPv6 host has no brackets here. An empty host means that none was given.
struct listen_address {
  std::string host;
  std::uint16_t port = 0;
  bool operator==(const listen_address&) const = default;
};

/// Everything that an operator can set. `table.cpp` gives each member its name, default and
/// meaning. Sizes are bytes, and empty text means "not set".
struct settings {
  using span = std::chrono::milliseconds;
  using list = std::vector<std::string>;

  /// Gives every setting its default.
  settings();
  bool operator==(const settings&) const = default;

  std::string data_dir;
  std::string database;
  std::uint64_t database_connections{};
  span database_timeout{};
  std::string storage;
  std::optional<std::uint64_t> keep_free;

  std::string s3_endpoint;
  std::string s3_region;
  std::optional<std::uint64_t> s3_buffer_memory;
  span s3_timeout{};
  bool s3_redirect{};

  listen_address listen;
  std::string tls_cert;
  std::string tls_key;
  std::string public_url;
  std::string base_path;
  list trusted_proxies;
  bool proxy_passes_104{};
  list allowed_origins;

  bool allow_anonymous{};
  list anonymous_scopes;
  std::optional<std::uint64_t> anonymous_quota;
  std::optional<std::uint64_t> anonymous_max_open;
  std::uint64_t anonymous_creation_rate{};
  std::optional<std::uint64_t> tenant_quota;
  std::optional<std::uint64_t> tenant_max_open;
  std::uint64_t creation_rate{};
  bool metrics_public{};

  std::string jwt_secret;
  std::string jwt_jwks_url;
  std::string jwt_issuer;
  std::string jwt_audience;
  std::string jwt_tenant_claim;
  std::string jwt_owner_claim;
  std::string jwt_scope_claim;

  std::uint64_t max_size{};
  std::uint64_t max_header_size{};
  std::uint64_t max_metadata_size{};
  std::uint64_t max_parts{};
  std::uint64_t max_connections{};
  std::uint64_t max_sessions{};
  std::optional<std::uint64_t> buffer_memory;
  span header_timeout{};
  span body_timeout{};
  span verdict_wait{};

  span expire_after{};
  span expire_unstarted{};
  span keep_history{};

  list allowed_types;
  std::string clamd;
  std::uint64_t clamd_max_size{};
  list check_command;
  std::string check_url;
  span check_timeout{};
  std::uint64_t check_concurrency{};

  std::string hooks_http;
  list hooks_events;
  list hooks_forward_headers;
  std::string hooks_secret;
  span hooks_timeout{};

  listen_address actor_listen;
  std::string actor_tls_dir;
  bool actor_plain_loopback{};

  std::string log_level;
  std::string log_format;

  std::uint64_t threads{};
  std::uint64_t transfer_concurrency{};
  std::uint64_t checkpoint_size{};
  span checkpoint_interval{};
  span lease{};
  span tick{};
  span session_idle{};
  span reconcile_interval{};
  span drain_time{};
};

}  // namespace berth
