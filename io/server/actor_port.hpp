#pragma once

#include <memory>

#include "config/settings.hpp"
#include "io/http/buffer_pool.hpp"
#include "io/remote/gateway/port.hpp"
#include "io/telemetry/request_log.hpp"

namespace berth::server {

/// Starts the actor port. Returns null if `actor-listen` is not set.
std::unique_ptr<remote::port> open_actor_port(const settings& chosen, const node& actors,
                                              const remote::change_counts& changes,
                                              http::buffer_pool& buffers,
                                              telemetry::request_log& log);

}  // namespace berth::server
