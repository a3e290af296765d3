#pragma once

#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

namespace berth {

/// Keeps copies of the small objects that this node staged last, so that it need not read them back
/// to join them. When it is full, it drops the oldest. Any thread may call it.
class piece_cache {
 public:
  struct entry {
    std::string key;
    /// What the storage answered when it stored the content.
    std::string etag;
    /// What the row records. It tells apart two uploads that had the same id in turn.
    std::string checksum;
    std::string content;
  };

  explicit piece_cache(std::uint64_t max_bytes) : max_bytes_(max_bytes) {}

  /// Keeps `stored`, with a copy of `views` as its content.
  void keep(entry stored, std::span<const std::string_view> views);
  /// Removes a copy from the cache, and returns it.
  std::optional<entry> take(const std::string& key);

 private:
  entry extract(std::list<entry>::iterator place);

  const std::uint64_t max_bytes_;
  std::mutex mutex_;
  std::uint64_t bytes_ = 0;
  /// The oldest is first.
  std::list<entry> entries_;
  std::unordered_map<std::string_view, std::list<entry>::iterator> by_key_;
};

}  // namespace berth
