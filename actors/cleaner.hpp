#pragma once

#include <caf/fwd.hpp>

#include "actors/registry.hpp"

namespace berth {

/// The actor that expires uploads, removes the content of ended ones under a claim (C9), and
/// forgets their rows in the end.
cleaner_actor spawn_cleaner(caf::actor_system& system, std::shared_ptr<actor_registry> others);

}  // namespace berth
