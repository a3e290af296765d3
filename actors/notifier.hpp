#pragma once

#include <caf/fwd.hpp>

#include "actors/registry.hpp"

namespace berth {

/// How many events one node delivers at once.
inline constexpr std::size_t delivery_concurrency = 32;

/// The actor that takes the outbox's events to the application: at least once, and in order for
/// each upload. Every node runs one.
notifier_actor spawn_notifier(caf::actor_system& system, std::shared_ptr<actor_registry> others);

}  // namespace berth
