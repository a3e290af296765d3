#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>

#include "messages/ids.hpp"

namespace berth {

/// A map of bounded size whose entries expire. When it is full, it drops the older half. It is not
/// thread-safe.
template <class Value>
class expiring_cache {
 public:
  explicit expiring_cache(std::size_t capacity) : half_(capacity / 2) {}

  std::optional<Value> find(const std::string& key, timestamp now) const {
    for (const auto* entries : {&newer_, &older_})
      if (const auto found = entries->find(key); found != entries->end()) {
        const entry& known = found->second;
        // A clock that is set back must not keep an entry alive.
        if (now < known.from || now >= known.until) return std::nullopt;
        return known.value;
      }
    return std::nullopt;
  }

  void put(const std::string& key, Value value, timestamp from, timestamp until) {
    if (newer_.size() >= half_) {
      older_.swap(newer_);
      newer_.clear();
    }
    newer_.insert_or_assign(key, entry{std::move(value), from, until});
  }

  void clear() {
    newer_.clear();
    older_.clear();
  }

 private:
  struct entry {
    Value value;
    timestamp from;
    timestamp until;
  };

  std::size_t half_;
  std::unordered_map<std::string, entry> newer_;
  std::unordered_map<std::string, entry> older_;
};

}  // namespace berth
