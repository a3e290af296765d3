#pragma once

#include "io/telemetry/store_query.hpp"

namespace berth {
struct environment;
namespace sql {
class database;
}
}  // namespace berth

namespace berth::telemetry {

/// What monitoring finds out about the two stores. An error says why a store is not usable.
struct store_findings {
  result<series_list> database = series_list{};
  result<series_list> storage = series_list{};
};

/// Asks the database and the storage at the same time, so that neither hides the other.
class store_health {
 public:
  /// `reads` and `writes` reach the one database, through connections that uploads and listings
  /// cannot use up.
  store_health(monitoring_threads threads, const environment& env, sql::database& reads,
               sql::database& writes);

  using receiver = std::function<void(const store_findings&)>;

  /// Both may be called on any thread, and answer on the loop, within a second. `check` leaves out
  /// the series of the database, which take more work.
  void check(receiver then) { ask(database_answers_, std::move(then)); }
  void measure(receiver then) { ask(database_series_, std::move(then)); }

 private:
  void ask(store_query& database, receiver then);

  boost::asio::io_context& loop_;
  std::string store_id_;
  store_query database_answers_;
  store_query database_series_;
  store_query database_takes_writes_;
  store_query storage_series_;
  store_query storage_takes_writes_;
};

}  // namespace berth::telemetry
