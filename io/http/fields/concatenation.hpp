#pragma once

#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "messages/upload.hpp"

namespace berth::http {

struct concatenation {
  upload_kind kind = upload_kind::plain;
  std::vector<upload_id> parts;
};

/// Reads `Upload-Concat`. A part is named by the last segment of its URL, so the scheme, host and
/// prefix that a proxy shows do not matter, and no URL is ever fetched.
result<concatenation> parse_concatenation(std::string_view field);

}  // namespace berth::http
