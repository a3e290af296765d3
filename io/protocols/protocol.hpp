#pragma once

// To add a protocol, write its handlers and a `match_` function in a new file of this folder.
// Declare that function here, and call it from `protocol_of` in endpoint.cpp.

#include "io/http/dispatch.hpp"
#include "io/http/problem.hpp"
#include "io/http/text.hpp"
#include "messages/interfaces.hpp"

namespace berth::protocols {

using namespace http;

class unanswered_creations;

/// The handlers that all protocols share.
task<> plain_create(stream& current);
task<> terminate_upload(stream& current);
task<> serve_download(stream& current);
task<> refuse_version(stream& current);

/// How to serve a request in one upload protocol. The defaults serve a client that names none.
struct protocol {
  /// Every answer has this header.
  header_view version_header = {"Tus-Resumable", "1.0.0"};
  /// If this is false, every request but OPTIONS is refused.
  bool is_supported_version = true;
  /// Serves a POST to the base path.
  handler create = refuse_version;
  /// Whether `create` also serves a PUT, and a PATCH to the base path.
  bool creates_by_put_or_patch = false;
  /// Serves a PATCH of an upload.
  handler append = refuse_version;
  /// Serves a HEAD of an upload. Without it, HEAD describes the download.
  handler offset;
  bool get_gives_offset = false;
  /// Serves a DELETE of an upload.
  handler terminate = terminate_upload;
  /// The status of an offset request for an upload that has ended.
  unsigned ended_status = 410;
  /// The header that says "not complete" when an offset request must be repeated later.
  header_view incomplete_header;
};

/// Each returns nothing unless the request speaks its protocol.
std::optional<protocol> match_ietf(const stream& current);
std::optional<protocol> match_tus(const stream& current, unanswered_creations& unanswered);

/// Each adds the headers that describe its protocol in the answer to OPTIONS.
void describe_ietf(stream& current);
void describe_tus(stream& current);

}  // namespace berth::protocols
