#pragma once

// The typed actors that front ends talk to. Every request is answered exactly once.

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/typed_actor.hpp>

#include "base/result.hpp"
#include "messages/requests.hpp"

namespace berth {

template <class Request, class Answer>
using answers = typename caf::replies_to<Request>::template with<result<Answer>>;

/// A session, as the holder of its lease sees it. A token that is not the current one is refused
/// with `stale_token`. After any error the lease is over, and nothing needs to be released.
using writer_actor = caf::typed_actor<
    // Adds bytes, in the order sent. The answer only allows the sender to send more, and does not
    // mean that the bytes are durable. At most `append_window_bytes` may be unanswered.
    answers<append_bytes, done>,
    // Extends the lease, and makes the appended bytes durable. Bytes that await a checksum or that
    // complete the upload are left for the release.
    answers<renew_lease, snapshot>,
    // Commits the bytes and ends the lease. It may be sent before the appends are answered, and
    // fails if one of them does. If the upload now has all its bytes, the answer waits for the
    // verdict: a complete row, or `verifying`, `ambiguous_completion`, `rejected` or
    // `digest_mismatch`.
    answers<release_writer, snapshot>,
    // After the release, cancels an upload whose client never learned its URL. It is refused if
    // another request has taken the upload over, or if the upload has all its bytes.
    answers<withdraw_upload, done>>;

inline constexpr std::size_t append_window_bytes = std::size_t{8} << 20;

/// An upload, with the lease if one was asked for and bytes can still be added.
struct opened {
  snapshot row;
  /// Null if no lease was given. Its holder uses `row->token`, and must end with `release_writer`.
  writer_actor writer;
  /// What a `pre-create` hook adds to the answer, or null.
  std::shared_ptr<const hook_reply> reply;
};

/// Every request of a front end goes to this actor, which authorizes it before anything else
/// happens (C1).
using admission_actor = caf::typed_actor<
    // Without `write`, an empty upload or a concatenation of finished parts waits for its verdict.
    // A concatenation of unfinished parts is answered at once, as UPLOADING.
    answers<create_upload, opened>,
    // Gives a writer with a new token. If the upload is finishing, it waits for the verdict. A
    // complete upload gives no writer, and refuses further bytes with `already_complete`.
    answers<acquire_writer, opened>,
    // Stops a live writer, and gives the offset to resume from. If the upload has all its bytes, it
    // waits for the verdict first. It fails with `gone`, `verifying` or `ambiguous_completion`
    // where there is no offset to give.
    answers<query_offset, snapshot>,
    // Reads the row in any state, without stopping a writer.
    answers<inspect_upload, snapshot>,
    // Cancels an unfinished upload, or deletes a READY one.
    answers<cancel_upload, done>,
    // Opens the content of a READY upload (C7). Any other state gives `not_ready` or `gone`.
    answers<open_download, download>,
    // Checks a credential for a request that is not about one upload.
    answers<authenticate, principal>>;

}  // namespace berth

// These never cross the wire, and CAF prints none of their content.
template <class T>
struct caf::allowed_unsafe_message_type<berth::result<T>> : std::true_type {};
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::append_bytes)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::renew_lease)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::release_writer)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::withdraw_upload)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::create_upload)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::acquire_writer)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::query_offset)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::inspect_upload)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::cancel_upload)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::open_download)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(berth::authenticate)
