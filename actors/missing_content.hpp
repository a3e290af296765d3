#pragma once

#include "actors/store_actor.hpp"

namespace berth {

/// Brings the row of a published upload in line with the storage, and gives it. A READY upload
/// whose content is gone becomes LOST. It becomes READY again when its content is back and has the
/// recorded SHA-256. Nothing is removed, and a storage that is not mounted changes
/// nothing.
task<snapshot> look_for_published(store_actor& actor, snapshot row);

}  // namespace berth
