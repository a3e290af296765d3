#pragma once

#include <cstdint>
#include <vector>

#include "messages/upload.hpp"

namespace berth {

/// What the outbox tells the application.
enum class event_kind : std::uint8_t {
  created,
  received,
  finished,
  terminated,
  rejected,
  expired,
  lost
};

/// The events that one change causes, in order. `before` is null for a new upload.
std::vector<event_kind> events_between(const upload* before, const upload& after);

}  // namespace berth
