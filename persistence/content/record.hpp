#pragma once

// What both stores read from a row in the same way.

#include "messages/upload.hpp"

namespace berth {

/// The token with which an upload is created.
constexpr fencing_token creation_token{1};

inline const source& source_of(const upload& row) {
  if (!row.approved_source) fail(errc::content_conflict, "The upload has no source.");
  return *row.approved_source;
}

/// A READY row still records how it was staged, but nothing there counts any more.
inline bool needs_staging(const upload& row) {
  return row.state != upload_state::ready && !row.purged;
}

/// Whatever has the public name of an upload that ended before its approval is someone else's.
inline bool may_have_published(const upload& row) {
  return row.state != upload_state::cancelled && row.state != upload_state::expired &&
         row.state != upload_state::rejected;
}

}  // namespace berth
