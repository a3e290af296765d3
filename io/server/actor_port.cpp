#include "io/server/actor_port.hpp"

#include <spdlog/spdlog.h>

namespace berth::server {

std::unique_ptr<remote::port> open_actor_port(const settings& chosen, const node& actors,
                                              const remote::change_counts& changes,
                                              http::buffer_pool& buffers,
                                              telemetry::request_log& log) {
  if (chosen.actor_listen.host.empty()) return nullptr;
  auto port = std::make_unique<remote::port>(
      actors,
      remote::port_options{.host = chosen.actor_listen.host,
                           .port = chosen.actor_listen.port,
                           .tls_directory = chosen.actor_tls_dir,
                           .plain_loopback = chosen.actor_plain_loopback,
                           .handshake_timeout = chosen.header_timeout,
                           .silence = chosen.body_timeout,
                           .observe = std::bind_front(&telemetry::request_log::record_actor, &log),
                           .place = std::bind_front(&http::buffer_pool::place, &buffers),
                           .changes = &changes});
  spdlog::info("listening for actors on {} port {}, {}", chosen.actor_listen.host, port->number(),
               chosen.actor_plain_loopback ? "without TLS" : "with mutual TLS");
  return port;
}

}  // namespace berth::server
