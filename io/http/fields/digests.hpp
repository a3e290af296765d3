#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "base/result.hpp"

namespace berth::http {

/// The algorithms of tus's `Upload-Checksum`, as `Tus-Checksum-Algorithm` lists them.
inline constexpr std::string_view tus_checksum_algorithms = "sha1,sha256,md5,sha512";

/// Reads `ALGORITHM BASE64`.
result<checksum> parse_upload_checksum(std::string_view field);

/// Reads `Content-Digest` (RFC 9530), and skips unknown algorithms. It fails if none is known,
/// since a client that sends a digest expects berth to check it.
result<std::vector<checksum>> parse_content_digest(std::string_view field);

/// Gives the raw SHA-256 of a `Repr-Digest`, which must have one.
result<std::string> parse_repr_digest(std::string_view field);

/// Whether a `Want-Repr-Digest` accepts SHA-256.
bool wants_sha256(std::string_view field);

/// The `Repr-Digest` of a raw SHA-256.
std::string digest_field(std::string_view sha256);

}  // namespace berth::http
