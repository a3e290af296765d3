#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.hpp"

namespace berth {

/// A client's key-value pairs, in its order. Keys are printable text without spaces or commas.
/// Values are any bytes.
class upload_metadata {
 public:
  using pair_list = std::vector<std::pair<std::string, std::string>>;

  upload_metadata() = default;
  /// The keys are distinct. Throws `invalid_request` for one that the header cannot carry.
  explicit upload_metadata(const pair_list& pairs);
  /// Reads the form of the `Upload-Metadata` header. The error names the pair at fault.
  static result<upload_metadata> parse(std::string_view header);

  /// Returns the pairs in the form of the `Upload-Metadata` header.
  const std::string& encoded() const { return encoded_; }
  pair_list pairs() const;
  std::optional<std::string> get(std::string_view key) const;
  /// Adds or replaces a pair. Throws `invalid_request` for a key that the header cannot carry.
  void set(std::string_view key, std::string_view value);

  bool operator==(const upload_metadata&) const = default;

 private:
  std::string encoded_;
};

}  // namespace berth
