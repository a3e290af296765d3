#include "messages/upload.hpp"

#include <algorithm>
#include <array>
#include "base/text.hpp"

namespace berth {
namespace {

constexpr auto state_names = std::to_array<std::string_view>(
    {"UPLOADING", "VERIFYING", "PUBLISHING", "READY", "HELD", "CONFLICT", "REJECTED", "CANCELLED",
     "EXPIRED", "DELETED", "LOST"});
constexpr auto kind_names = std::to_array<std::string_view>({"plain", "part", "concatenation"});

}  // namespace

std::string_view name_of(upload_state state) {
  return state_names.at(static_cast<std::size_t>(state));
}

std::optional<upload_state> parse_state(std::string_view name) {
  for (std::size_t i = 0; i < state_names.size(); ++i)
    if (equals_ignoring_case(name, state_names[i])) return static_cast<upload_state>(i);
  return std::nullopt;
}

std::string_view name_of(upload_kind kind) {
  return kind_names.at(static_cast<std::size_t>(kind));
}

std::optional<upload_kind> parse_kind(std::string_view name) {
  const auto found = std::ranges::find(kind_names, name);
  if (found == kind_names.end()) return std::nullopt;
  return static_cast<upload_kind>(found - kind_names.begin());
}

bool is_finishing(const upload& row) {
  if (row.state == upload_state::uploading)
    return row.kind == upload_kind::concatenation || row.length == row.offset;
  return row.state == upload_state::verifying || row.state == upload_state::publishing;
}

bool is_complete(const upload& row) {
  return row.state == upload_state::ready || row.state == upload_state::held;
}

bool was_published(const upload& row) {
  return row.state == upload_state::ready || row.content_missing;
}

bool has_ended(const upload& row) {
  return row.state >= upload_state::rejected;
}

bool can_expire(const upload& row) {
  return !has_ended(row) && row.state != upload_state::publishing &&
         row.state != upload_state::ready;
}

bool is_ambiguous(const upload& row) {
  return row.state == upload_state::publishing && row.recovery.has_value();
}

usage usage_of(const upload& row) {
  if (row.purged || row.state == upload_state::conflict) return {};
  const bool receiving = row.state == upload_state::uploading;
  // An upload in the recovery queue may need its whole length again, to join its segments. Counting
  // that as pending keeps new uploads from taking the space.
  const std::uint64_t written = row.recovery ? 0 : std::min(row.reserved, row.offset);
  const std::uint64_t unwritten = row.reserved - written;
  return {.bytes = static_cast<std::int64_t>(row.reserved),
          .open_uploads = receiving || is_finishing(row) ? 1 : 0,
          .pending_bytes = receiving ? static_cast<std::int64_t>(unwritten) : 0};
}

std::optional<timestamp> recovery_due_at(const upload& row) {
  if (!is_finishing(row) || (row.recovery && row.recovery->parked)) return std::nullopt;
  return row.lease_until;
}

std::optional<timestamp> cleanup_due_at(const upload& row) {
  if (row.purged) return row.expires_at;
  if (has_ended(row)) return row.lease_until;
  if (!can_expire(row)) return std::nullopt;
  // A live writer may have received bytes that the row does not show yet, so its lease delays
  // expiry.
  return std::max({row.expires_at, row.pinned_until, row.writing ? row.lease_until : timestamp{}});
}

}  // namespace berth
