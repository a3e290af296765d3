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

struct multipart {
  std::string key;
  std::string id;
  bool operator==(const multipart&) const = default;
};

struct part {
  std::string etag;
  std::uint64_t size = 0;
};
/// The parts of a multipart upload, by part number.
using part_list = std::map<int, part>;

enum class completion : std::uint8_t { completed, parts_gone, name_taken };

class bucket {
 public:
  explicit bucket(client& requests) : client_(requests) {}

  /// Returns the ETag. `body_digest` is the body's raw SHA-256, if the caller has that already.
  std::string put(const std::string& key, payload body, std::string body_digest = {});
  /// Like `put`, but leaves an existing object as it is.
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
  /// Removes objects, with one request for each 1,000.
  void remove_all(std::span<const std::string> keys);
  /// Removes an object, unless it has the metadata `berth-approved`.
  void remove_unless_marked(const std::string& key);
  /// Visits a page at a time, until `visit` returns false. Returns whether it reached the end.
  bool list(const std::string& prefix,
            const std::function<bool(const std::vector<std::string>&)>& visit);
  /// Returns the ETags of the first 1,000 objects with this prefix, by key.
  std::map<std::string, std::string> list_etags(const std::string& prefix);

  /// Begins a multipart upload. With `marked`, its object gets the metadata `berth-approved`.
  multipart create_multipart(const std::string& key, bool marked = false);
  /// Returns the ETag. This and `copy_part` throw `content_conflict` if the upload or the source
  /// does not exist.
  std::string upload_part(const multipart& upload, int number, payload body,
                          std::string body_digest = {});
  /// Has S3 copy a range of the object `from_key` into a part. A `size` of 0 copies all of it.
  void copy_part(const multipart& upload, int number, const std::string& from_key,
                 std::uint64_t offset, std::uint64_t size);
  /// The parts from `first` to `last`. Nothing if the upload is unknown.
  std::optional<part_list> list_parts(const multipart& upload, int first, int last);
  /// Joins the parts into an object, never replacing one. After a throw, it may still appear.
  completion complete(const multipart& upload, const part_list& parts);
  void abort(const multipart& upload);
  /// Like `list`, for open multipart uploads. An empty `prefix` lists those of the whole store.
  bool list_multiparts(const std::string& prefix,
                       const std::function<bool(const std::vector<multipart>&)>& visit);

 private:
  request first_page(const std::string& prefix) const;
  /// Returns the ETags in a page of a listing, by key.
  std::map<std::string, std::string> objects_in(const xml_element& listing,
                                                const std::string& prefix) const;

  client& client_;
};

}  // namespace berth::s3
