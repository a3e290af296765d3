#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "messages/history.hpp"
#include "messages/ids.hpp"
#include "messages/metadata.hpp"

namespace berth {

enum class upload_state : std::uint8_t {
  uploading,
  verifying,
  publishing,  ///< The verifier has approved the upload, and that cannot be undone.
  ready,       ///< The only state that can be downloaded.
  held,        ///< A finished part of a concatenation.
  conflict,    ///< Staged content differs from its record, and is kept as found.
  rejected,
  cancelled,
  expired,
  deleted,
  lost,
};

enum class upload_kind : std::uint8_t { plain, part, concatenation };

/// Returns the state's name in upper case, such as `UPLOADING`.
std::string_view name_of(upload_state state);
/// Returns the state with this name, in any letter case.
std::optional<upload_state> parse_state(std::string_view name);
/// Returns `plain`, `part` or `concatenation`.
std::string_view name_of(upload_kind kind);
std::optional<upload_kind> parse_kind(std::string_view name);

/// Consecutive staged bytes, kept in one file or object that is named after the token of its first
/// writer.
struct segment {
  fencing_token token{};
  std::uint64_t length = 0;
  /// A replaced writer may have written past `length`. Those extra bytes are not part of the
  /// upload, and no later writer appends to this segment.
  bool sealed = false;
  bool operator==(const segment&) const = default;
};

/// Where an upload's acknowledged bytes are. The lengths of the segments add up to its offset.
struct staging {
  std::vector<segment> segments;
  /// How many times a new token replaced a writer that had not ended cleanly.
  std::uint64_t seals = 0;
  /// Printable text that only the content store reads, such as a modification time or a list of
  /// parts.
  std::string store_state;
  bool operator==(const staging&) const = default;
};

/// The complete, durable copy of an upload that the verifier examines. Nothing else may be
/// published.
struct source {
  /// The token after which the staged file or object is named.
  fencing_token token{};
  /// The length that the content store measured.
  std::uint64_t length = 0;
  /// Printable text that only the content store reads.
  std::string store_state;
  bool operator==(const source&) const = default;
};

/// What a grant allows, fixed when the upload is made.
struct restrictions {
  std::string grant_id;
  std::optional<std::uint64_t> max_size;
  /// Media types such as `image/png` or `image/*`. Empty allows all.
  std::vector<std::string> types;
  bool operator==(const restrictions&) const = default;
};

/// An upload's place in the recovery queue.
struct recovery_entry {
  timestamp since{};
  std::uint32_t attempts = 0;
  /// Recovery cannot decide, and waits for an operator.
  bool parked = false;
  std::string last_error;
  /// When the approved content was first found missing.
  std::optional<timestamp> missing_since;
  bool operator==(const recovery_entry&) const = default;
};

/// Why an upload ended, or is in conflict.
struct verdict {
  errc code = errc::rejected;
  std::string reason;
  bool operator==(const verdict&) const = default;
};

/// One row of the metadata store. Only the rules in `lifecycle.hpp` change it.
struct upload {
  upload_id id;
  std::string tenant;
  /// The user inside the tenant whose upload this is, or empty.
  std::string owner;
  /// It was unfinished when its store was upgraded from format 1, which records no owners. The
  /// first user of the tenant who resumes it becomes its owner.
  bool predates_owners = false;
  /// The name under which the file is known, in the normal form of `path.hpp`, or empty.
  std::string path;
  upload_kind kind = upload_kind::plain;
  upload_metadata metadata;
  /// A concatenation's parts in order, and the `Upload-Concat` header that listed them.
  std::vector<upload_id> parts;
  std::string concat_header;
  restrictions allowed;
  /// Unique among the uploads of its tenant and owner, or empty.
  std::string idempotency_key;
  /// The raw SHA-256 of the metadata before a hook changed it. Set only with an idempotency key.
  std::string stated_metadata_digest;
  /// Printable text that describes the creating request to hooks, or empty.
  std::string origin;

  upload_state state = upload_state::uploading;
  std::optional<verdict> outcome;

  fencing_token token{};
  /// The token's holder may have staged bytes beyond the offset.
  bool writing = false;
  /// Until this time the holder of the token counts as alive, so recovery and the cleaner leave the
  /// upload alone.
  timestamp lease_until{};

  std::optional<std::uint64_t> length;
  /// The bytes of quota and disk space that are set aside. That is the length, or an estimate while
  /// the length is deferred.
  std::uint64_t reserved = 0;
  std::uint64_t offset = 0;
  staging staged;
  /// The saved `running_digest` of the bytes before the offset.
  std::string digest_state;
  /// Raw SHA-256 values, or empty: what the client expects, and what the server found.
  std::string client_digest;
  std::string digest;
  std::optional<source> approved_source;

  /// How many concatenations are reading this part, and until when that protects it from removal.
  std::uint32_t pins = 0;
  timestamp pinned_until{};
  /// The unfinished part that a sleeping concatenation waits for. Empty for any other upload.
  upload_id awaited_part;
  std::optional<recovery_entry> recovery;
  /// The upload has ended, and its content is removed.
  bool purged = false;
  /// The upload was READY, and is LOST because its published content went missing. It holds no
  /// quota, and becomes READY again if the content comes back.
  bool content_missing = false;

  timestamp created_at{};
  timestamp updated_at{};
  /// When the upload expires, if its state allows that. For a purged upload: when its row is
  /// deleted, or when berth next looks for its missing content.
  timestamp expires_at{};
  upload_history history;

  bool operator==(const upload&) const = default;
};

/// Whether the upload has all its bytes, or is a concatenation, and is neither complete nor ended
/// yet.
bool is_finishing(const upload& row);
/// Whether it is READY or HELD, the two states that a client is told are a success.
bool is_complete(const upload& row);
/// Whether the upload is READY, or is LOST only because its published content is missing.
bool was_published(const upload& row);
/// Whether the upload is REJECTED, CANCELLED, EXPIRED, DELETED or LOST. That is final, except that
/// a LOST upload with `content_missing` can become READY again.
bool has_ended(const upload& row);
/// Whether the upload is UPLOADING, VERIFYING, HELD or CONFLICT.
bool can_expire(const upload& row);
/// Whether it is a concatenation that does nothing until one of its parts ends.
inline bool is_asleep(const upload& row) {
  return !row.awaited_part.text().empty();
}
/// Whether the upload is PUBLISHING and in the recovery queue (C8).
bool is_ambiguous(const upload& row);

/// What an upload costs its tenant. A store keeps each tenant's sum in step with its rows, so
/// quota is taken and released exactly once.
struct usage {
  std::int64_t bytes = 0;
  std::int64_t open_uploads = 0;
  /// Bytes that are reserved and that the client has not sent yet.
  std::int64_t pending_bytes = 0;
  bool operator==(const usage&) const = default;
};
usage usage_of(const upload& row);

/// When the recovery actor should look at an upload next, if ever.
std::optional<timestamp> recovery_due_at(const upload& row);
/// When the cleaner should look at an upload next, if ever.
std::optional<timestamp> cleanup_due_at(const upload& row);

}  // namespace berth
