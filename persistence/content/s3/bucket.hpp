#pragma once

// The operations of S3 that the store uses. Keys are relative to the store's prefix.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "persistence/content/record.hpp"
#include "persistence/content/s3/client.hpp"

namespace berth::s3 {

using payload = std::span<const std::string_view>;

/// A multipart upload.
struct multipart {
  std::string key;
  std::string id;
  bool operator==(const multipart&) const = default;
};

struct part {
  std::string etag;
  std::uint64_t size = 0;
};
/// By part number.
using part_list = std::map<int, part>;

enum class completion : std::uint8_t { completed, parts_gone, name_taken };

class bucket {
 public:
  explicit bucket(client& requests) : client_(requests) {}

  void put(const std::string& key, payload body);
  /// Leaves an existing object as it is.
  void put_if_absent(const std::string& key, payload body);
  std::optional<std::uint64_t> size_of(const std::string& key);
  /// Throws `content_conflict` unless the object exists and has this size.
  void expect_size(const std::string& key, std::uint64_t size) {
    if (size_of(key) != size) fail_missing(key);
  }
  /// Reads a small object into memory.
  std::optional<std::string> get(const std::string& key);
  /// The bytes from `offset` up to `end`, which is greater. Null if the object does not have them.
  std::unique_ptr<exchange> stream(const std::string& key, std::uint64_t offset, std::uint64_t end);
  void remove(const std::string& key);
  /// Removes an object, unless it has the metadata `berth-approved`.
  void remove_unless_marked(const std::string& key);
  /// Visits a page at a time, until `visit` returns false. Returns whether it reached the end.
  bool list(const std::string& prefix,
            const std::function<bool(const std::vector<std::string>&)>& visit);

  /// With `marked`, the object gets the metadata `berth-approved`.
  multipart create_multipart(const std::string& key, bool marked = false);
  /// Returns the ETag. This and the next throw `content_conflict` if upload or source is unknown.
  std::string upload_part(const multipart& upload, int number, payload body,
                          std::string body_digest = {});
  /// A `size` of 0 copies the whole object.
  void copy_part(const multipart& upload, int number, const std::string& from_key,
                 std::uint64_t offset, std::uint64_t size);
  /// The parts from `first` to `last`. Nothing if the upload is unknown.
  std::optional<part_list> list_parts(const multipart& upload, int first, int last);
  /// Never replaces an object. If it throws, the object may exist or come to exist.
  completion complete(const multipart& upload, const part_list& parts);
  void abort(const multipart& upload);
  /// Like `list`, for all of the store if `prefix` is empty.
  bool list_multiparts(const std::string& prefix,
                       const std::function<bool(const std::vector<multipart>&)>& visit);

 private:
  client& client_;
};

}  // namespace berth::s3
