#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/requests.hpp"
#include "persistence/metadata/database.hpp"

namespace berth {

/// Empty members match everything.
struct upload_filter {
  std::string tenant;
  std::string owner;
  std::optional<upload_state> state;
  /// From the first, inclusive, to the second, exclusive.
  std::optional<timestamp> created_from;
  std::optional<timestamp> created_before;
  /// The start of an id, or a part of the `filename` or `name` metadata in any ASCII letter case.
  std::string search;
};

struct upload_page {
  std::vector<snapshot> uploads;
  /// The cursor of the next page, safe in a URL. Empty on the last.
  std::string next;
};

struct scanned_page {
  std::vector<snapshot> uploads;
  /// The ids of rows that cannot be read.
  std::vector<std::string> damaged;
  /// The cursor of the next page. Empty on the last.
  std::string next;

  bool is_empty() const { return uploads.empty() && damaged.empty(); }
};

struct upload_counts {
  /// Rows in each state. A state that is absent has none.
  std::map<upload_state, std::uint64_t> by_state;
  usage used;
  /// Entries of the recovery queue, parked ones included, and the age of the oldest.
  std::uint64_t queued = 0;
  std::uint64_t parked = 0;
  duration queue_age{};
};

/// A tenant whose counters differ from the sum of its rows.
struct usage_mismatch {
  std::string tenant;
  /// The counters less the sum.
  usage excess;
};

/// Plain reads of many uploads. Calls block, may come from any thread, and throw `failure`. A first
/// page has an empty cursor; one that no page gave is an `invalid_request`.
class catalog {
 public:
  /// A larger `limit` is lowered to this.
  static constexpr std::size_t page_limit = 1000;

  explicit catalog(sql::database& database) : database_(database) {}

  /// Newest first.
  upload_page list(const upload_filter& filter, const std::string& cursor, std::size_t limit) const;
  /// Oldest entry first.
  upload_page recovery_queue(const std::string& cursor, std::size_t limit) const;
  /// All rows, in order of id.
  scanned_page scan(const std::string& cursor, std::size_t limit) const;
  /// Its cost does not grow with the number of stored uploads.
  upload_counts counts() const;
  /// Reads every row. It sees one moment, so concurrent changes cause no mismatch.
  std::vector<usage_mismatch> usage_mismatches() const;

 private:
  sql::database& database_;
};

}  // namespace berth
