#pragma once

// What front ends say to the actors. `interfaces.hpp` pairs each message with its answer.

#include <memory>
#include <optional>
#include <vector>

#include "base/bytes.hpp"
#include "base/digest.hpp"
#include "messages/principal.hpp"
#include "messages/upload.hpp"

namespace berth {

class content_reader;

/// An upload's row as it was at one moment.
using snapshot = std::shared_ptr<const upload>;

/// What a writer announces before it sends its first byte.
struct write_intent {
  /// How many bytes will come, if that is known. Too many are refused before the first is read.
  std::optional<std::uint64_t> size;
  /// The checksums to compute over the bytes of this writer. If there are any, the bytes are
  /// committed all together or not at all.
  std::vector<checksum_algorithm> checksums;
  /// The release will give the client's digest, so the upload must not finish without it.
  bool ends_with_digest = false;
};

struct create_upload {
  caller from;
  /// Empty if the length is deferred, or if the upload is a concatenation.
  std::optional<std::uint64_t> length;
  upload_metadata metadata;
  upload_kind kind = upload_kind::plain;
  std::vector<upload_id> parts;
  std::string concat_header;
  /// The raw SHA-256 of the whole upload, or empty.
  std::string client_digest;
  /// A second creation with the same key gives the first upload. It gets a writer only if that
  /// upload has no bytes yet.
  std::string idempotency_key;
  /// Asks for a writer with the new upload.
  std::optional<write_intent> write;
  /// Keeps the id that the upload had in another server. Needs the `admin` scope.
  std::optional<upload_id> id;
  /// Creates the upload for another tenant. Needs the `admin` scope.
  std::string tenant;
  /// Creates the upload for this user. A credential that is tied to a user can name no other.
  std::string owner;
};

struct acquire_writer {
  caller from;
  upload_id id;
  /// If true, a live writer is replaced. If false, a live writer makes the request fail with
  /// `lease_held`.
  bool take_over = true;
  /// If this is set and differs from the upload's offset, the request fails with `offset_mismatch`.
  std::optional<std::uint64_t> offset;
  /// Declares a deferred length, or repeats a known one.
  std::optional<std::uint64_t> length;
  /// The raw SHA-256 of the whole upload, or empty.
  std::string client_digest;
  write_intent intent;
};

/// The history event for a deferred length that was declared after the last byte had arrived.
inline constexpr std::string_view closed_without_bytes = "closed";

struct append_bytes {
  fencing_token token{};
  bytes content;
};

struct renew_lease {
  fencing_token token{};
};

/// How a writer's bytes ended.
enum class ending : std::uint8_t {
  whole,    ///< All announced bytes came. If the upload is full, it is finished.
  last,     ///< Like `whole`, and the upload ends here, which sets a deferred length.
  cut,      ///< The sender broke off. Its bytes are kept unless a checksum or digest was due.
  discard,  ///< The request was bad. Bytes that are not yet committed are dropped.
};

struct release_writer {
  fencing_token token{};
  ending how = ending::whole;
  /// Each must use an algorithm of the `write_intent`.
  std::vector<checksum> checksums;
  /// The raw SHA-256 of the whole upload, or empty.
  std::string client_digest;
};

struct withdraw_upload {
  fencing_token token{};
};

struct query_offset {
  caller from;
  upload_id id;
};

struct inspect_upload {
  caller from;
  upload_id id;
};

struct cancel_upload {
  caller from;
  upload_id id;
};

struct open_download {
  caller from;
  upload_id id;
};

struct download {
  snapshot row;
  std::shared_ptr<content_reader> content;
};

struct authenticate {
  caller from;
};

}  // namespace berth
