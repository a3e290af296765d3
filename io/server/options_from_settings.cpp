#include "io/server/options_from_settings.hpp"

#include <algorithm>

#include "config/resources.hpp"
#include "io/protocols/endpoint.hpp"
#include "io/server/stores.hpp"

namespace berth::server {
namespace {

/// Besides the quick check of the file type, an upload gets at most four checks in a row.
constexpr int most_slow_checks = 4;

/// Returns `max-size`, lowered to `clamd-max-size` if clamd is used, to refuse such uploads early.
std::uint64_t largest_upload(const settings& chosen) {
  return chosen.clamd.empty() ? chosen.max_size : std::min(chosen.max_size, chosen.clamd_max_size);
}

}  // namespace

policy policy_of(const settings& chosen) {
  return {.times = {.idle = chosen.expire_after,
                    .unstarted = chosen.expire_unstarted,
                    .history = chosen.keep_history,
                    .lease = chosen.lease},
          .max_size = largest_upload(chosen),
          .max_metadata_bytes = chosen.max_metadata_size,
          .max_parts = chosen.max_parts,
          .creation_rate = static_cast<std::uint32_t>(chosen.creation_rate),
          .anonymous_creation_rate = static_cast<std::uint32_t>(chosen.anonymous_creation_rate),
          .checkpoint_bytes = chosen.checkpoint_size,
          .checkpoint_interval = chosen.checkpoint_interval,
          .verdict_wait = chosen.verdict_wait,
          .tick = chosen.tick,
          .session_idle = chosen.session_idle,
          .reconcile_interval = chosen.reconcile_interval,
          .max_sessions = chosen.max_sessions,
          .check_concurrency = chosen.check_concurrency,
          .transfer_concurrency = chosen.transfer_concurrency,
          .single_node = is_embedded(chosen)};
}

http::options http_options_of(const settings& chosen) {
  return {.host = chosen.listen.host,
          .port = chosen.listen.port,
          .tls_certificate = chosen.tls_cert,
          .tls_key = chosen.tls_key,
          .base_path = chosen.base_path,
          .public_url = chosen.public_url,
          .trusted_proxies = chosen.trusted_proxies,
          .proxy_passes_104 = chosen.proxy_passes_104,
          .allowed_origins = chosen.allowed_origins,
          .max_size = largest_upload(chosen),
          .max_header_bytes = chosen.max_header_size,
          .header_timeout = chosen.header_timeout,
          .body_timeout = chosen.body_timeout,
          .longest_verification = most_slow_checks * chosen.check_timeout,
          .buffer_bytes = config::buffer_bytes(chosen),
          .max_connections = chosen.max_connections,
          .stores_in_s3 = chosen.storage.starts_with("s3:"),
          .describe_requests = !chosen.hooks_http.empty(),
          .uploads = protocols::make_upload_endpoint()};
}

}  // namespace berth::server
