#pragma once

// The JSON of tusd's HTTP hooks.

#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/text.hpp"
#include "messages/principal.hpp"
#include "messages/upload.hpp"

namespace berth {

/// Gives the request that a blocking hook sees, without berth's own keys, grants and links.
request_summary shown_to_hooks(const caller& from);

/// A request as the JSON of `HTTPRequest`.
std::string describe_request(const request_summary& request);

/// Like `describe_request`, for storing in the database. It leaves out the query, and all headers
/// but those known to hold no secret.
std::string describe_origin(const request_summary& request);

struct hook_call {
  std::string_view type;
  std::string id;
  timestamp at{};
  const upload& row;
  /// Empty before the upload exists.
  header_list storage;
  /// From `describe_request` or `describe_origin`, or empty.
  std::string request;
};

std::string format_hook_call(const hook_call& call);

struct hook_answer {
  hook_reply response;
  bool reject_upload = false;
  bool reject_termination = false;
  bool stop_upload = false;
  std::optional<upload_id> id;
  std::string owner;
  std::optional<upload_metadata> metadata;
  bool changes_storage = false;
};

/// Parses a hook's reply. Names match in any letter case, as in Go, and blank text is an empty
/// answer. The error names the member at fault.
result<hook_answer> parse_hook_answer(std::string_view text);

}  // namespace berth
