#pragma once

#include <vector>

#include "messages/event.hpp"
#include "persistence/metadata/database.hpp"

namespace berth {

/// Adds the statements that put an event in the outbox. Their transaction holds the upload's row.
void append_event(std::vector<sql::statement>& writes, event_kind kind, const upload& row,
                  timestamp now);

}  // namespace berth
