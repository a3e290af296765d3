#pragma once

// What requests state, and answers say, in the same way in all upload protocols.

#include "io/http/exchange.hpp"
#include "messages/requests.hpp"

namespace berth::http {

/// What follows the base path, decoded.
std::string name_in_path(const exchange& current);

/// The request's media type, or empty.
std::string media_type_of(const exchange& current);

/// Throws `unsupported_media_type` unless the request has this type.
void expect_media_type(const exchange& current, std::string_view type);

/// The caller, the metadata, the whole upload's digest, the idempotency key, and an importer's
/// choice of id and tenant.
create_upload stated_creation(const exchange& current);

/// Adds `filename` and `filetype` from the request's own name and type, unless they are there.
void add_name_and_type(const exchange& current, upload_metadata& metadata);

/// The caller, the upload, the offset, the whole upload's digest and the intent.
acquire_writer stated_append(const exchange& current, std::uint64_t offset);

/// The body's size, and the algorithms of the checksums that it has or announces as trailers.
write_intent stated_intent(const exchange& current);

/// The intent of a creation, if it has a body or a checksum of an empty one.
std::optional<write_intent> stated_first_write(const exchange& current);

/// The release for a body that came whole, with the checksums of its header and trailers.
release_writer stated_release(const exchange& current, fencing_token token, ending how);

std::string upload_url(const exchange& current);

/// Adds `Repr-Digest`: of a complete upload, and on request of the bytes so far.
void add_digest(exchange& current, const upload& row);

/// A 201 with the upload's URL as `Location` and as the body.
void answer_with_url(exchange& current);

}  // namespace berth::http
