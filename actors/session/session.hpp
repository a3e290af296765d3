#pragma once

#include <caf/fwd.hpp>

#include "actors/registry.hpp"

namespace berth {

/// The actor of one active upload. Its mailbox admits one writer at a time (C3).
session_actor spawn_session(caf::actor_system& system, std::shared_ptr<actor_registry> others,
                            upload_id id);

}  // namespace berth
