#pragma once

#include <caf/fwd.hpp>

#include "actors/registry.hpp"

namespace berth {

/// The actor whose approval alone leads to a publish (C6).
verifier_actor spawn_verifier(caf::actor_system& system, std::shared_ptr<actor_registry> others);

/// Whether the verdict needs more than the built-in step, and so may take long.
bool has_checks(const environment& env, const upload& row);

}  // namespace berth
