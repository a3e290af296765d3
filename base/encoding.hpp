#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth {

std::string to_hex(std::string_view raw);
std::optional<std::string> from_hex(std::string_view text);

/// Uses the standard alphabet, with padding. Decoding is strict, except that padding is optional.
std::string to_base64(std::string_view raw);
std::optional<std::string> from_base64(std::string_view text);

/// Whether the bytes are well-formed UTF-8 without NUL, which JSON and both databases can hold.
bool is_text(std::string_view bytes);

/// Whether both databases can store and index this as a name: 1 to 256 bytes of printable text.
bool is_name(std::string_view text);

/// Text fit for a log line or a database: control characters and broken UTF-8 become `?`, and
/// anything past `limit` bytes is cut at a character's boundary.
std::string printable(std::string_view text, std::size_t limit = 1024);

/// Uses the URL-safe alphabet, without padding.
std::string to_base64url(std::string_view raw);
std::optional<std::string> from_base64url(std::string_view text);

}  // namespace berth
