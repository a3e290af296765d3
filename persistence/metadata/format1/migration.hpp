#pragma once

// The migration from format 1. Its first transaction makes the new tables and renames the old ones,
// which shuts out every node of the old version. Each later one moves a batch of rows: it inserts
// them in a new table and deletes them from the old one. So at any moment each row is in exactly
// one of the two, and a migration that was killed goes on where it was.

#include <cstdint>
#include <string>

#include "persistence/metadata/database.hpp"

namespace berth::format1 {

/// Whether the database has the tables of format 1, and not just an application's of the same
/// names.
bool is_present(sql::connection& link);

void begin_migration(sql::connection& link);

/// One process's position in the migration. It only saves searching the rows that were moved.
class migration {
 public:
  /// Moves up to 2,000 rows or about 8 MiB. When none is left, it ends the migration.
  void move_batch(sql::connection& link);
  std::string describe_progress() const;

 private:
  std::size_t table_ = 0;
  std::string last_key_;
  std::uint64_t moved_ = 0;
};

}  // namespace berth::format1
