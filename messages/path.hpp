#pragma once

// An upload's path is a label and not a key. Its normal form is Unicode NFC, with `/` between
// parts, and with no part that is empty, `.` or `..`.

#include <string>
#include <string_view>

#include "messages/metadata.hpp"

namespace berth {

/// Returns the normal form, which never leads out of a folder. Backslashes become slashes, empty,
/// `.` and `..` parts are dropped, and control characters and broken UTF-8 become `?`.
std::string normal_path(std::string_view text);

/// The metadata's `relativePath`, or else its file name, in normal form. Empty if it has neither.
std::string stated_path(const upload_metadata& metadata);

/// The metadata's `filename`, or else its `name`, as it was sent.
std::optional<std::string> file_name_in(const upload_metadata& metadata);

}  // namespace berth
