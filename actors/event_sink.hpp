#pragma once

#include <cstdint>

#include "persistence/metadata/outbox.hpp"

namespace berth {

/// What the application says to an event that it has taken.
enum class receipt : std::uint8_t {
  noted,
  stop_upload,  ///< Cancel the upload if it is still unfinished.
};

/// Where the notifier takes the outbox's events.
class event_sink {
 public:
  virtual ~event_sink() = default;
  /// Blocks, on any thread, for at most `delivery_timeout`. If it throws, the event is sent again
  /// later.
  virtual receipt deliver(const outbox_event& event) = 0;
  virtual duration delivery_timeout() const = 0;
};

}  // namespace berth
