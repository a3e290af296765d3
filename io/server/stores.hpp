#pragma once

#include <memory>

#include "config/settings.hpp"
#include "persistence/content/content_store.hpp"
#include "persistence/metadata/accounts.hpp"
#include "persistence/metadata/open.hpp"
#include "persistence/metadata/sql_store.hpp"

namespace berth::server {

/// The database and the storage that the settings name, open and known to belong together.
struct stores {
  /// With `create` it makes and migrates what is missing. Throws `wrong_store` if the two do not
  /// belong together, as when a mount is missing. With `create` it also throws that if the database
  /// is an older copy, or uploads would be left behind.
  stores(const settings& chosen, sql::opening mode);

  default_quotas quotas;
  std::unique_ptr<sql::database> database;
  std::unique_ptr<content_store> content;
  std::unique_ptr<metadata_store> metadata;
  accounts people;
};

/// A URL, or the path of a SQLite file.
std::string database_location(const settings& chosen);
/// The database alone, for a command that touches no content.
std::unique_ptr<sql::database> open_database(const settings& chosen, sql::opening mode);
default_quotas quotas_of(const settings& chosen);

/// Whether the database is SQLite, which one server has to itself.
bool is_embedded(const settings& chosen);

}  // namespace berth::server
