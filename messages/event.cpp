#include "messages/event.hpp"

namespace berth {
namespace {

std::optional<event_kind> event_of_entering(upload_state state) {
  switch (state) {
    case upload_state::ready:
      return event_kind::finished;
    case upload_state::cancelled:
    case upload_state::deleted:
      return event_kind::terminated;
    case upload_state::rejected:
      return event_kind::rejected;
    case upload_state::expired:
      return event_kind::expired;
    case upload_state::lost:
      return event_kind::lost;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::vector<event_kind> events_between(const upload* before, const upload& after) {
  if (before == nullptr) return {event_kind::created};
  std::vector<event_kind> events;
  if (after.offset > before->offset) events.push_back(event_kind::received);
  if (after.state != before->state)
    if (const auto event = event_of_entering(after.state)) events.push_back(*event);
  return events;
}

}  // namespace berth
