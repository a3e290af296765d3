#pragma once

#include <caf/fwd.hpp>

#include "actors/registry.hpp"

namespace berth {

/// The actor that authorizes every request (C1), and creates uploads (C2).
admission_actor spawn_admission(caf::actor_system& system, std::shared_ptr<actor_registry> others);

}  // namespace berth
