#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/http/request_parser.hpp"

namespace berth::http {

/// All that differs between the interop versions of the IETF's Resumable Uploads for HTTP.
struct draft_version {
  /// Echoes the version. Empty for a client that names none of ours, which gets no 104.
  std::string_view lines;
  /// Says whether the upload is complete, or with `Upload-Incomplete` the opposite.
  std::string_view flag;
  /// The key of `Upload-Limit` for the seconds left. Empty if the version has no such field.
  std::string_view lifetime_key;
  /// Of an append that leaves the upload incomplete.
  unsigned append_status;
  /// Of an upload that has ended.
  unsigned ended_status;
  /// 104 answers carry the offset.
  bool reports_progress;
  /// An append is typed `application/partial-upload`.
  bool types_appends;
  /// An append without the flag is refused. Otherwise it is the last.
  bool requires_flag;
  /// HEAD and DELETE may carry the fields of an append.
  bool ignores_stray_fields;
  /// Bytes past the length end the upload for good.
  bool overrun_ends_upload;
  bool get_gives_offset;
};

/// Null unless the request speaks the draft.
const draft_version* draft_spoken(const field_set& fields);

/// Whether the request says that it completes the upload. Empty without a well-formed flag.
std::optional<bool> completes_upload(const field_set& fields, const draft_version& version);
void add_flag(response& answer, const draft_version& version, bool is_complete);

/// An `Upload-Limit` with only the largest size.
std::string limit_field(std::uint64_t max_size);

}  // namespace berth::http
