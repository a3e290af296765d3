#pragma once

// Version 1 of what berth's gateway actor and its clients say to each other. No message changes:
// a new request gets a new type name, and the handshake lists those that the server knows.

#include <caf/error.hpp>
#include <caf/fwd.hpp>
#include <caf/meta/omittable.hpp>
#include <caf/meta/type_name.hpp>
#include <caf/optional.hpp>
#include <caf/typed_actor.hpp>
#include <cstdint>
#include <map>
#include <string>

namespace berth::remote {
inline namespace v1 {

/// The code of a `caf::error` in the category `berth`.
enum class fault : std::uint8_t {
  invalid_request = 1,
  denied,  ///< The key is wrong or too narrow, or a hook said no.
  not_found,
  gone,
  not_ready,
  over_limit,  ///< A limit of size, quota or space is exceeded.
  lease_held,
  stale_token,
  conflict,  ///< Staged content differs from its record.
  rejected,  ///< A check refused the upload, or its digest differs.
  verifying,
  ambiguous_completion,  ///< Recovery resolves it. Ask again, but do not resend bytes.
  unavailable,           ///< Try again later.
  internal,
};

/// Makes an error whose context holds `problem`, the HTTP interface's finer name for the cause, and
/// `message`.
caf::error make_error(fault code, std::string problem = {}, std::string message = {});

/// The most that one `append` or `read` may carry.
inline constexpr std::uint64_t max_content_bytes = 1 << 20;

using metadata_pairs = std::map<std::string, std::string>;

struct status {
  std::string id;
  /// `UPLOADING`, `READY` and so on.
  std::string state;
  /// The bytes before it are durable.
  std::uint64_t offset = 0;
  caf::optional<std::uint64_t> length;
  metadata_pairs metadata;
  /// The server's own digest in hex, once it has all bytes.
  std::string sha256;
  /// Why the upload ended or is in conflict.
  std::string reason;
};

/// The right to write, from `upload.offset` on. It belongs to the actor that asked for it, and ends
/// with that actor, its connection, a silence or any error.
struct lease {
  status upload;
  std::uint64_t token = 0;
  /// The most appended bytes that may be unanswered. Zero means that no lease was given.
  std::uint64_t window = 0;
};

/// The answer to an `append`. Bytes before `offset` leave the window, but may not be durable yet.
struct credit {
  std::uint64_t offset = 0;
};

struct content {
  std::string bytes;
  /// The length of the whole upload.
  std::uint64_t length = 0;
};

struct cancelled {
  std::string id;
};

/// Sent to a subscriber for each state in the upload's history, in order.
struct state_change {
  std::string id;
  std::string state;
  std::int64_t unix_ms = 0;
  std::string detail;
  /// The upload is complete or has ended, and so has the subscription.
  bool last = false;
};

/// Sent to a subscriber that may no longer see the upload.
struct subscription_lost {
  std::string id;
  caf::error reason;
};

struct create {
  std::string key;
  /// Empty if the length is given to `finalize`.
  caf::optional<std::uint64_t> length;
  metadata_pairs metadata;
  /// The expected SHA-256 in hex, or empty. The server rejects an upload that has another.
  std::string sha256;
  /// A repeat gives the same upload, and a lease only if it has no bytes yet.
  std::string idempotency_key;
  bool with_lease = true;
};

/// Creates the upload for a user inside the tenant. A key that is tied to a user can name no other.
struct create_for : create {
  std::string owner;
};

struct about_upload {
  std::string key;
  std::string id;
};

/// A request under a lease, with the key that acquired it.
struct under_lease {
  std::string key;
  std::string id;
  std::uint64_t token = 0;
};

struct acquire : about_upload {};
struct take_over : about_upload {};
struct get_status : about_upload {};
struct cancel : about_upload {};
struct subscribe : about_upload {};

struct read : about_upload {
  std::uint64_t offset = 0;
  std::uint64_t size = max_content_bytes;
};

struct append : under_lease {
  std::uint64_t offset = 0;
  std::string bytes;
};

struct renew : under_lease {};
struct release : under_lease {};

struct finalize : under_lease {
  /// The expected SHA-256 of the whole upload in hex, or empty.
  std::string sha256;
};

/// Each request gets this answer or a `caf::error`.
using gateway = caf::typed_actor<
    // Admits a new upload.
    caf::replies_to<create>::with<lease>,
    // Gives a lease, or `lease_held` while another is live. A complete upload gives no lease.
    caf::replies_to<acquire>::with<lease>,
    // Like `acquire`, but replaces a live lease, whose token becomes stale.
    caf::replies_to<take_over>::with<lease>,
    // Adds bytes at the end of those sent so far.
    caf::replies_to<append>::with<credit>,
    // Makes all that was appended durable, and extends the lease.
    caf::replies_to<renew>::with<status>,
    // Makes the appended bytes durable and ends the lease. At full length the upload is finalized.
    caf::replies_to<release>::with<status>,
    // Ends the upload here, and waits until it is READY.
    caf::replies_to<finalize>::with<status>,
    // Cancels an unfinished upload, or deletes a READY one.
    caf::replies_to<cancel>::with<cancelled>,
    // Gives the upload's status, without stopping a writer.
    caf::replies_to<get_status>::with<status>,
    // Gives bytes of a READY upload, fewer at its end.
    caf::replies_to<read>::with<content>,
    // After the answer, the sender gets `state_change` messages.
    caf::replies_to<subscribe>::with<status>>;

/// What a server later than 0.1.0 offers. A client that expects only `gateway` accepts it too.
using gateway_with_owners = gateway::extend<caf::replies_to<create_for>::with<lease>>;

/// Adds the message types, CAF's network layer and heartbeats to an actor system's configuration.
void configure(caf::actor_system_config& config);

/// Gives the actor system one scheduler thread. That is fastest if it only carries these messages.
void use_one_thread(caf::actor_system_config& config);

/// Whether the host is this machine's loopback, the only kind of host allowed without TLS.
bool is_loopback(const std::string& host);

// clang-format off
#define BERTH_MESSAGE(name, ...)                                            \
  template <class Inspector>                                                \
  typename Inspector::result_type inspect(Inspector& f, name& x) {          \
    return f(caf::meta::type_name(#name), __VA_ARGS__);                     \
  }
BERTH_MESSAGE(status, x.id, x.state, x.offset, x.length, x.metadata, x.sha256, x.reason)
BERTH_MESSAGE(lease, x.upload, x.token, x.window)
BERTH_MESSAGE(credit, x.offset)
BERTH_MESSAGE(content, x.bytes, x.length)
BERTH_MESSAGE(cancelled, x.id)
BERTH_MESSAGE(state_change, x.id, x.state, x.unix_ms, x.detail, x.last)
BERTH_MESSAGE(subscription_lost, x.id, x.reason)
// CAF leaves what is omittable out of the text that it prints.
#define BERTH_REQUEST(name, ...) BERTH_MESSAGE(name, caf::meta::omittable(), x.key, __VA_ARGS__)
BERTH_REQUEST(create, x.length, x.metadata, x.sha256, x.idempotency_key, x.with_lease)
BERTH_REQUEST(create_for, x.length, x.metadata, x.sha256, x.idempotency_key, x.with_lease, x.owner)
BERTH_REQUEST(acquire, x.id)
BERTH_REQUEST(take_over, x.id)
BERTH_REQUEST(append, x.id, x.token, x.offset, caf::meta::omittable(), x.bytes)
BERTH_REQUEST(renew, x.id, x.token)
BERTH_REQUEST(release, x.id, x.token)
BERTH_REQUEST(finalize, x.id, x.token, x.sha256)
BERTH_REQUEST(cancel, x.id)
BERTH_REQUEST(get_status, x.id)
BERTH_REQUEST(read, x.id, x.offset, x.size)
BERTH_REQUEST(subscribe, x.id)
#undef BERTH_REQUEST
#undef BERTH_MESSAGE
// clang-format on

}  // namespace v1
}  // namespace berth::remote
