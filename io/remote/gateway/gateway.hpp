#pragma once

#include "actors/node.hpp"
#include "berth/protocol.hpp"

namespace berth::remote {

/// Starts the actor that turns clients' messages into those of admission and the sessions.
/// A lease ends after `silence`. `server` must outlive the actor.
gateway spawn_gateway(caf::actor_system& system, const node& server, duration silence);

}  // namespace berth::remote
