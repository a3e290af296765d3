#pragma once

#include <caf/fwd.hpp>

#include "actors/registry.hpp"

namespace berth {

/// The actor that takes over finishing uploads whose lease has no holder. It alone resolves an
/// ambiguous completion (C8). It also reconciles the staging area with the rows.
recovery_actor spawn_recovery(caf::actor_system& system, std::shared_ptr<actor_registry> others);

}  // namespace berth
