#pragma once

// The actors of a node. `registry.hpp` has the messages that each takes.

#include <caf/fwd.hpp>
#include "actors/registry.hpp"

namespace berth {

/// Starts the supervisor and all the actors under it, and fills the registry's slots. The
/// supervisor replaces any that crash, routes requests to sessions, and escalates to recovery. If
/// it crashes itself, they all start afresh.
void start_supervisor(caf::actor_system& system, const std::shared_ptr<actor_registry>& others);

/// The actor that authorizes every request (C1), and creates uploads (C2).
admission_actor spawn_admission(caf::actor_system& system, std::shared_ptr<actor_registry> others);

/// The actor of one active upload. Its mailbox admits one writer at a time (C3).
session_actor spawn_session(caf::actor_system& system, std::shared_ptr<actor_registry> others,
                            upload_id id);

/// The actor whose approval alone leads to a publish (C6).
verifier_actor spawn_verifier(caf::actor_system& system, std::shared_ptr<actor_registry> others);

/// Whether any configured check applies to the upload, so that its verdict may take long.
bool has_checks(const environment& env, const upload& row);

/// The actor that takes over finishing uploads whose lease has no holder. It alone resolves an
/// ambiguous completion (C8). It also reconciles the staging area with the rows.
recovery_actor spawn_recovery(caf::actor_system& system, std::shared_ptr<actor_registry> others);

/// The actor that expires uploads, removes the content of ended ones under a claim (C9), and
/// forgets their rows in the end.
cleaner_actor spawn_cleaner(caf::actor_system& system, std::shared_ptr<actor_registry> others);

/// The actor that takes the outbox's events to the application: at least once, and in order for
/// each upload. Every node runs one.
notifier_actor spawn_notifier(caf::actor_system& system, std::shared_ptr<actor_registry> others);

}  // namespace berth
