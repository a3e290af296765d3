#pragma once

#include <caf/fwd.hpp>

#include "actors/registry.hpp"

namespace berth {

/// Starts the supervisor and all the actors under it, and fills the registry's slots. The
/// supervisor replaces any that crash, routes requests to sessions, and escalates to recovery. If
/// it crashes itself, they all start afresh.
void start_supervisor(caf::actor_system& system, const std::shared_ptr<actor_registry>& others);

}  // namespace berth
