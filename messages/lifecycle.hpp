#pragma once

// Every way in which an upload's row may change. The rules are pure: each gets the row and the
// database's time, changes the row, or refuses by throwing `failure`.

#include <chrono>

#include "messages/upload.hpp"

namespace berth {

struct lifetimes {
  /// An upload expires `idle` after its last byte, or `unstarted` after creation if it has none.
  duration idle = std::chrono::hours{24};
  duration unstarted = std::chrono::hours{1};
  /// The row of an ended upload is kept so long.
  duration history = std::chrono::days{30};
  /// A lease or a cleanup claim lapses so long after it was last renewed.
  duration lease = std::chrono::seconds{15};
};

/// The acknowledged bytes of an upload: what a writer commits.
struct progress {
  std::uint64_t offset = 0;
  staging staged;
  std::string digest_state;
};

/// The error for any request to write to an upload that has ended or is in conflict.
error refusal_for(const upload& row);

namespace rules {

// Rules that take a token refuse any but the row's own with `stale_token`.

/// Fills in a new row, whose first token belongs to its creator.
void create(upload& row, timestamp now, const lifetimes& times);

/// Gives an owner to an upload that predates owners. Changes no other upload.
void take_ownership(upload& row, const std::string& owner);

/// Issues a new token for a writer. If the last writer did not end cleanly, its segment is sealed.
void acquire(upload& row, timestamp now, const lifetimes& times, bool take_over);
/// Shuts out a writer that has not ended cleanly, by issuing a new token and sealing its segment.
/// Changes nothing if there is no such writer.
void fence(upload& row, timestamp now);
/// Sets a deferred length, or checks a repeated one.
void declare_length(upload& row, std::uint64_t length);
/// Records the client's digest, or checks a repeated one. An empty one changes nothing.
void declare_digest(upload& row, const std::string& digest);
/// Sets aside at least so many bytes for an upload of deferred length.
void reserve(upload& row, fencing_token token, std::uint64_t bytes);
/// Extends the lease. With `active`, bytes have arrived, which also puts off expiry.
void renew(upload& row, timestamp now, const lifetimes& times, fencing_token token, bool active);
/// Commits offset, segments and digest state together.
void advance(upload& row, timestamp now, const lifetimes& times, fencing_token token,
             const progress& made);
/// Records a writer's clean release. If the upload has all its bytes, the lease stays in force for
/// the finisher.
void release(upload& row, fencing_token token);
void mark_conflict(upload& row, timestamp now, fencing_token token, const std::string& reason);

/// Makes a part that has all its bytes HELD, after checking the client's digest.
void hold(upload& row, timestamp now, fencing_token token);
/// Protects a HELD part from removal while a concatenation reads it. `first` adds a reader;
/// otherwise this only renews the protection.
void pin(upload& row, timestamp now, const lifetimes& times, bool first);
void unpin(upload& row);
/// Puts a concatenation to sleep until `part` ends, or at the latest until `until`.
void await_part(upload& row, fencing_token token, const upload_id& part, timestamp until);
/// Issues a token to a new finisher of a sleeping concatenation. Throws `lease_held` if awake.
void wake(upload& row, timestamp now, const lifetimes& times);
/// Puts off the expiry of a concatenation or a finished part, so that it lasts as long as a part
/// that still receives bytes.
void outlast(upload& row, timestamp until);
/// Makes the upload VERIFYING, and records the source and its digest (C5). Throws unless the source
/// has the declared length, the digest of the received bytes, and the client's digest.
void begin_verifying(upload& row, timestamp now, fencing_token token, const source& made,
                     const std::string& digest);
/// Records the verifier's approval by making the upload PUBLISHING (C6).
void approve(upload& row, timestamp now, fencing_token token);
void reject(upload& row, timestamp now, fencing_token token, const error& cause);
void mark_ready(upload& row, timestamp now, fencing_token token);

/// Takes over a finishing upload by raising its token. A live lease refuses that with `lease_held`,
/// unless `force` is set. A PUBLISHING upload enters the recovery queue.
void adopt(upload& row, timestamp now, const lifetimes& times, bool force);
/// Puts a finishing upload in the recovery queue, to be tried again after a growing delay.
void postpone(upload& row, timestamp now, fencing_token token, const std::string& reason);
void park(upload& row, timestamp now, fencing_token token, const std::string& reason);
void mark_lost(upload& row, timestamp now, fencing_token token);
/// Records that the approved content was not found. The upload is postponed, and becomes LOST once
/// the content has been missing for `lag`.
void note_missing(upload& row, timestamp now, fencing_token token, duration lag);
/// An operator makes an entry of the recovery queue due now, parked or not.
void retry_recovery(upload& row, timestamp now, const std::string& who);
/// An operator gives up on an entry of the recovery queue. The upload is LOST.
void abandon_recovery(upload& row, timestamp now, const std::string& who);

/// Makes a READY upload LOST because its published content is missing. This frees its quota, but
/// removes nothing. If that was done before, this only delays the next search for the content.
void lose_published(upload& row, timestamp now, fencing_token token);
/// Makes a LOST upload READY again, once its content is back with the recorded SHA-256.
void restore_published(upload& row, timestamp now, fencing_token token);

// Cleanup claims (C9). Each raises the token, and cannot be undone.

/// Cancels an unfinished upload, or deletes a READY one.
void terminate(upload& row, timestamp now, const lifetimes& times);
/// Lets a cleaner take an upload that has expired, or one that has ended and that no other cleaner
/// is working on. Throws `lease_held` for any other.
void claim(upload& row, timestamp now, const lifetimes& times);
/// Records that the content is durably removed, which releases the upload's quota.
void finish_cleanup(upload& row, timestamp now, const lifetimes& times, fencing_token token);

}  // namespace rules
}  // namespace berth
