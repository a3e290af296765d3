#pragma once

#include <memory>

#include <string>
#include "base/owned_fd.hpp"
#include "config/settings.hpp"
#include "io/remote/gateway/change_counts.hpp"
#include "persistence/content/content_store.hpp"
#include "persistence/metadata/accounts.hpp"
#include "persistence/metadata/database.hpp"
#include "persistence/metadata/metadata_store.hpp"
#include "persistence/metadata/open.hpp"
#include "persistence/metadata/sql_store.hpp"

namespace berth::server {

/// The database and the storage that the settings name, open and known to belong together.
struct stores {
  /// Opens both. Throws `wrong_store` if they do not belong together, as when a mount is missing.
  /// With `create` it makes and migrates what is missing, and also throws `wrong_store` if the
  /// database is an older copy, or if uploads would be left behind.
  stores(const settings& chosen, sql::opening mode);

  default_quotas quotas;
  /// Only stores that were opened with `create` count their changes.
  remote::change_counts changes;
  std::unique_ptr<sql::database> database;
  std::unique_ptr<content_store> content;
  std::unique_ptr<metadata_store> metadata;
  accounts people;
};

/// Returns the database's URL, or the path of the SQLite file.
std::string database_location(const settings& chosen);
/// Opens the database without the storage, for a command that touches no content.
std::unique_ptr<sql::database> open_database(const settings& chosen, sql::opening mode);
default_quotas quotas_of(const settings& chosen);

/// Whether the database is SQLite, which one server has to itself.
bool is_embedded(const settings& chosen);

void make_data_directory(const settings& chosen);

/// Makes the data directory. While the result lives, no other server can use its SQLite database.
owned_fd lock_data_directory(const settings& chosen);

/// Throws `wrong_store` if the data directory has uploads, in its embedded database or as content,
/// that belong to another store id than `id`.
void expect_nothing_left_behind(const settings& chosen, const std::string& id);

/// Throws `wrong_store`, for the case that the database has been used but the storage has no store
/// id.
[[noreturn]] void refuse_new_storage(sql::database& database);

/// Throws `wrong_store` if the database is older than the storage's record. Otherwise returns a
/// store that acts like `rows`, keeps the record up to date, and counts each change in `counts`.
/// The last three arguments outlive it.
std::unique_ptr<metadata_store> track_last_change(std::unique_ptr<metadata_store> rows,
                                                  sql::database& database, content_store& content,
                                                  remote::change_counts& counts);

}  // namespace berth::server
