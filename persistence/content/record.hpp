#pragma once

// What every store reads from a row in the same way, and the errors that they share.

#include "messages/upload.hpp"

namespace berth {

/// The token with which an upload is created.
constexpr fencing_token creation_token{1};

inline const source& source_of(const upload& row) {
  if (!row.approved_source) fail(errc::content_conflict, "The upload has no source.");
  return *row.approved_source;
}

[[noreturn]] inline void fail_storage(std::string detail) {
  fail(errc::unavailable, "The storage failed.", std::move(detail));
}

/// Throws unless the storage has the store id that the database has.
inline void expect_store_id(const std::string& found, const std::string& wanted) {
  if (found != wanted)
    fail(errc::wrong_store, "The storage is missing, or belongs to another database.");
}

/// Throws the error for something that a row records and the store does not hold.
[[noreturn]] inline void fail_missing(const std::string& name) {
  fail(errc::content_conflict, "The stored content is missing, or differs from its record.", name);
}

/// Throws the error for an object that a request under way may still bring into being.
[[noreturn]] inline void fail_late(const std::string& name) {
  fail(errc::not_found, "The content is missing, and may yet appear.", name);
}

/// Whether the content had been missing for at least `limit` when the row's token was last raised.
inline bool has_been_missing_for(const upload& row, duration limit) {
  return row.recovery && row.recovery->missing_since &&
         row.updated_at - *row.recovery->missing_since >= limit;
}

/// Whether the row's staged files are still needed. A READY row lists them, but needs none.
inline bool needs_staging(const upload& row) {
  return row.state != upload_state::ready && !row.purged;
}

/// Whether the upload may have content under its public name. One that ended before its approval
/// has none, so berth leaves that name alone.
inline bool may_have_published(const upload& row) {
  return row.state != upload_state::cancelled && row.state != upload_state::expired &&
         row.state != upload_state::rejected;
}

}  // namespace berth
