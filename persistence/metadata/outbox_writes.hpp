#pragma once

#include <vector>

#include "messages/event.hpp"
#include "persistence/metadata/database.hpp"

namespace berth {

/// Adds the statements that put the events of one change in the outbox, as far as they are among
/// the transaction's `wanted` ones. The transaction holds the row. `before` is null for a new
/// upload.
void append_events(std::vector<sql::statement>& writes, const std::string& wanted,
                   const upload* before, const upload& after, timestamp now);

}  // namespace berth
