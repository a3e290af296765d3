#pragma once

#include <memory>
#include <string>

#include <cstdint>
#include "persistence/metadata/database.hpp"

namespace berth::sql {

enum class opening : std::uint8_t {
  create,     ///< Makes the SQLite file if there is none.
  existing,   ///< Refuses a missing SQLite file with `not_found`.
  read_only,  ///< Like `existing`, and also refuses every write.
};

struct options {
  opening mode = opening::create;
  /// The most connections that are open at once.
  std::size_t connections = 8;
  /// The longest wait for a connection or a lock, and on PostgreSQL for a statement.
  duration timeout = std::chrono::seconds{10};
};

/// `location` is a `postgres://` or `postgresql://` URL, the path of a SQLite file, or `:memory:`.
/// Whatever is read through the result is durable. No error shows a password.
std::unique_ptr<database> open(const std::string& location, const options& chosen = {});

bool is_postgres(std::string_view location);

/// Receives a sentence that says how far a migration has come.
using migration_report = std::function<void(const std::string&)>;

/// Makes the tables, or brings them up to date, and writes nothing if they are. The work is done in
/// bounded transactions, so it may be killed at any point, and several processes may share it.
/// Throws `wrong_store` for a format that is newer than this program's, and `invalid_request` for a
/// PostgreSQL database that berth cannot use as it is set up.
void migrate(database& target, const migration_report& report = {});

/// Calls `pair`, unless an earlier call of it on any node returned true, which means that a storage
/// has the database's store id. Only one process at a time runs it.
void pair_once(database& target, const std::function<bool()>& pair);

/// Whether the database has none of berth's tables.
bool is_empty(database& target);

/// Throws `wrong_store` unless the schema is exactly this program's. Changes nothing.
void expect_current_schema(database& target);

/// The two drivers, between which `open` chooses.
std::unique_ptr<database> open_sqlite(const std::string& path, const options& chosen);
std::unique_ptr<database> open_postgres(const std::string& url, const options& chosen);

/// Returns the generation, a number that starts at zero and rises before rows are deleted. So if a
/// row is missing and the generation is unchanged, the row has not been deleted meanwhile.
std::uint64_t read_generation(database& source);

/// Durably raises the generation, and returns it. The new value is at least the database's time, so
/// a restored database also overtakes the one that it replaces.
std::uint64_t advance_generation(database& target);

}  // namespace berth::sql
