#pragma once

// Reads and writes the headers that mean the same in all upload protocols.

#include "io/protocols/protocol.hpp"

namespace berth::protocols {

/// Returns the part of the path after the base path, decoded.
std::string name_in_path(const stream& current);

/// The request's media type, or empty.
std::string media_type_of(const stream& current);

/// Throws `unsupported_media_type` unless the request has this type.
void expect_media_type(const stream& current, std::string_view type);

/// Reads the caller, the metadata, the whole upload's digest, the idempotency key, and the id,
/// tenant and owner that an importer may choose.
create_upload parse_creation(const stream& current);

/// Adds `filename` and `filetype` from the request's own name and type, unless they are there.
void add_name_and_type(const stream& current, upload_metadata& metadata);

/// Reads the caller, the whole upload's digest and the write intent.
acquire_writer parse_append(const stream& current, std::uint64_t offset);

/// Reads the body's size, and which checksums it has in headers or announces as trailers.
write_intent parse_write_intent(const stream& current);

/// The same for a creation. Returns nothing if it has neither a body nor a checksum.
std::optional<write_intent> parse_first_write(const stream& current);

/// Makes the message that ends the write of a whole body, with the checksums that the client sent.
release_writer parse_release(const stream& current, fencing_token token, ending how);

std::string upload_url(const stream& current);

/// Adds the `Repr-Digest` of a complete upload, or of the bytes so far if the client asks for it.
void add_digest(stream& current, const upload& row);

/// Answers 201, with the upload's URL as `Location` and as the body.
void answer_with_url(stream& current);

}  // namespace berth::protocols
