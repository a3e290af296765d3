#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "persistence/metadata/database.hpp"

namespace berth::testing {

enum class database_call : std::uint8_t { read, write };

/// A read either succeeds or is refused.
enum class database_fate : std::uint8_t {
  succeeds,
  /// `unavailable`, and nothing is changed.
  refused,
  /// The rest are `outcome_unknown`. The commit never takes effect,
  lost,
  /// or it has taken effect,
  unreported,
  /// or it will. Reads do not see it yet. It holds its locks, so it lands before the next write.
  late,
};
std::string_view name_of(database_fate fate);

/// Is asked before each call. It may itself use the database, as other processes would meanwhile.
using database_interceptor = std::function<database_fate(database_call)>;

/// The real schema on SQLite in memory, with a fake clock and faults. It outlives its connections,
/// and is used by one thread.
class simulated_database {
 public:
  simulated_database();

  /// One process's view.
  std::unique_ptr<sql::database> connect(database_interceptor interceptor = {});

  bool has_late_commit() const { return !late_.empty(); }
  void land_late_commit();

  /// The database's clock.
  std::function<timestamp()> now = [] { return timestamp{}; };
  /// Is called just after each commit has taken effect, reported or not.
  std::function<void()> on_commit;

 private:
  class view;

  std::unique_ptr<sql::database> real_;
  std::vector<sql::statement> late_;
};

}  // namespace berth::testing
