#include "io/telemetry/probe_log.hpp"

#include "io/telemetry/logging.hpp"

namespace berth::telemetry {
namespace {

spdlog::level::level_enum level_of(probe what) {
  switch (what) {
    case probe::created:
    case probe::assembled:
    case probe::published:
    case probe::purged:
    case probe::forgotten:
    case probe::journal_trimmed:
    case probe::event_delivered:
      return spdlog::level::debug;
    case probe::takeover:
    case probe::sealed:
    case probe::stale_token_refused:
    case probe::rejected:
    case probe::recovery_resumed:
    case probe::recovery_published_source:
    case probe::recovery_found_published:
    case probe::expired:
    case probe::stale_claim_reclaimed:
    case probe::stray_removed:
      return spdlog::level::info;
    case probe::conflict:
    case probe::ambiguous_completion:
    case probe::actor_crashed:
    case probe::recovery_found_lost:
    case probe::recovery_parked:
      return spdlog::level::err;
    default:
      return spdlog::level::warn;
  }
}

}  // namespace

void probe_log::note(probe what, const upload_id& id, std::string_view detail) {
  counts_.at(static_cast<std::size_t>(what)).fetch_add(1, std::memory_order_relaxed);
  log_event(level_of(what), name_of(what), {{"upload", id.text()}, {"detail", detail}});
}

}  // namespace berth::telemetry
