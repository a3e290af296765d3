#pragma once

#include "actors/node.hpp"
#include "berth/protocol.hpp"
#include "io/remote/gateway/port.hpp"

namespace berth::remote {

/// Starts the actor that turns clients' messages into those of admission and the sessions.
/// `server` must outlive the actor.
gateway spawn_gateway(caf::actor_system& system, const node& server, const port_options& options);

}  // namespace berth::remote
