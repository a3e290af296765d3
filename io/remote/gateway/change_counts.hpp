#pragma once

#include <atomic>
#include <string_view>
#include <vector>

#include "messages/requests.hpp"

namespace berth::remote {

/// Counts the changes that this node commits, so that a subscription can tell without a query
/// whether its upload may have changed. Uploads share a fixed number of counters, so a count can
/// also rise for another upload's change. Any thread may use it.
class change_counts {
 public:
  void add(const upload_id& id) { ++counts_[index_of(id)]; }
  std::uint32_t of(const upload_id& id) const { return counts_[index_of(id)]; }

 private:
  static constexpr std::size_t counters = 65'536;

  static std::size_t index_of(const upload_id& id) {
    return std::hash<std::string_view>{}(id.text()) % counters;
  }

  std::vector<std::atomic<std::uint32_t>> counts_ =
      std::vector<std::atomic<std::uint32_t>>(counters);
};

}  // namespace berth::remote
