#pragma once

#include <memory>

#include "config/settings.hpp"
#include "io/console/actor_log.hpp"
#include "io/http/buffer_pool.hpp"
#include "io/remote/gateway/port.hpp"

namespace berth::cli {

/// Null unless `actor-listen` is set.
std::unique_ptr<remote::port> open_actor_port(const settings& chosen, const node& actors,
                                              http::buffer_pool& buffers, console::actor_log& log);

}  // namespace berth::cli
