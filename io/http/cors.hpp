#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace berth::http {

/// The headers of an answer that a page from another origin may read.
inline constexpr std::string_view exposed_headers =
    "Location, Upload-Offset, Upload-Length, Upload-Metadata, Upload-Defer-Length, Upload-Concat, "
    "Upload-Expires, Upload-Complete, Upload-Incomplete, Upload-Limit, "
    "Upload-Draft-Interop-Version, Tus-Resumable, Tus-Version, Tus-Extension, Tus-Max-Size, "
    "Tus-Checksum-Algorithm, Repr-Digest, ETag, Accept-Ranges, Content-Range, Content-Disposition, "
    "Retry-After, X-Request-ID, *";

/// Decides which web pages may talk to this server.
class origin_policy {
 public:
  /// Throws a `failure` that names a bad origin.
  explicit origin_policy(const std::vector<std::string>& allowed);

  bool allows_all() const { return allows_all_; }
  bool allows(std::string_view origin) const;

 private:
  std::vector<std::string> patterns_;
  bool allows_all_;
};

}  // namespace berth::http
