#pragma once

// The steps of a publish, each on a worker where it holds up no small write (C14).

#include "actors/store_actor.hpp"

namespace berth {

/// Durably gives the approved source its public name.
task<> publish_source(store_actor& actor, snapshot row);

/// Removes in the background what a durable publish has left staged. If that fails, reconciliation
/// removes it later.
void remove_leftovers(store_actor& actor, const snapshot& row);

}  // namespace berth
