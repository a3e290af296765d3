#pragma once

// The name and type of a file, as they travel in headers.

#include <optional>
#include <string>
#include <string_view>

namespace berth::http {

/// The name in a `Content-Disposition`, with `filename*` (RFC 8187) going before `filename`.
std::optional<std::string> parse_file_name(std::string_view field);

/// A `Content-Disposition` in printable ASCII, for any bytes as the name. Folders are left out.
std::string disposition_field(bool is_inline, std::string_view file_name);

/// The `type/subtype` of a `Content-Type`, in lower case, if it is well formed.
std::optional<std::string> parse_media_type(std::string_view field);

/// Whether a browser shows this media type without running script.
bool is_passive(std::string_view media_type);

}  // namespace berth::http
