#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "actors/ports.hpp"

namespace berth::telemetry {

/// Counts and logs the events that the actors report, such as a takeover or a conflict. Routine
/// ones are logged at `debug`.
class probe_log final : public observer {
 public:
  void note(probe what, const upload_id& id, std::string_view detail) override;

  std::uint64_t count(probe what) const { return counts_.at(static_cast<std::size_t>(what)); }

 private:
  std::array<std::atomic<std::uint64_t>, probe_count> counts_{};
};

}  // namespace berth::telemetry
