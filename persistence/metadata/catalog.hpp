#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/requests.hpp"
#include "persistence/metadata/database.hpp"

namespace berth {

/// Selects uploads for a listing. An empty member matches every upload.
struct upload_filter {
  std::string tenant;
  std::string owner;
  std::optional<upload_state> state;
  /// The range of creation times, which includes `created_from` and excludes `created_before`.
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
  /// The stored counters minus the sum of the rows.
  usage excess;
};

/// Reads many uploads, without locks. Calls block, may come from any thread, and throw `failure`.
/// An empty cursor asks for the first page. A malformed cursor causes `invalid_request`.
class catalog {
 public:
  /// A larger `limit` is lowered to this.
  static constexpr std::size_t page_limit = 1000;

  explicit catalog(sql::database& database) : database_(database) {}

  /// Returns a page of the uploads that match the filter, newest first.
  upload_page list(const upload_filter& filter, const std::string& cursor, std::size_t limit) const;
  /// Returns a page of the recovery queue, oldest entry first.
  upload_page recovery_queue(const std::string& cursor, std::size_t limit) const;
  /// All rows, in order of id.
  scanned_page scan(const std::string& cursor, std::size_t limit) const;
  /// Returns the totals of all tenants. Its cost does not grow with the number of stored uploads.
  upload_counts counts() const;
  /// Compares the tenants' counters with the sums of all rows, as of one moment.
  std::vector<usage_mismatch> usage_mismatches() const;

 private:
  sql::database& database_;
};

}  // namespace berth
