#pragma once

#include <memory>
#include <string>

#include <cstdint>
#include "persistence/metadata/database.hpp"

namespace berth::sql {

enum class opening : std::uint8_t {
  create,     ///< Makes the SQLite file if there is none.
  existing,   ///< Refuses a missing SQLite file with `not_found`.
  read_only,  ///< Likewise, and refuses every write.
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

/// Whether `location` names a PostgreSQL server.
bool is_postgres(std::string_view location);

/// Told, in a sentence, how far a migration has come.
using migration_report = std::function<void(const std::string&)>;

/// Makes the tables, or brings them up to date, and writes nothing if they are. The work is done in
/// bounded transactions, so it may be killed at any point, and several processes may share it.
/// Throws `wrong_store` for a format that is newer than this program's, and `invalid_request` for a
/// PostgreSQL database that berth cannot use as it is set up.
void migrate(database& target, const migration_report& report = {});

/// Calls `pair`, unless such a call has once said that a storage has the database's store id.
/// Processes take turns.
void pair_once(database& target, const std::function<bool()>& pair);

/// Whether the database has none of berth's tables.
bool is_empty(database& target);

/// Throws `wrong_store` unless the schema is exactly this program's. Changes nothing.
void expect_current_schema(database& target);

/// The two drivers, between which `open` chooses.
std::unique_ptr<database> open_sqlite(const std::string& path, const options& chosen);
std::unique_ptr<database> open_postgres(const std::string& url, const options& chosen);

/// The generation is a number that only grows. It rises before rows are forgotten, so a row that is
/// missing within one generation has never been there. It is zero until it is first advanced.
std::uint64_t read_generation(database& source);

/// Durably raises it, and gives the new value. That is at least the database's time, so a restored
/// database also overtakes the one that it replaces.
std::uint64_t advance_generation(database& target);

}  // namespace berth::sql
