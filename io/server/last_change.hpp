#pragma once

// The storage holds a record of the last change that the database committed. It is written after
// the commit, so a crash can leave it behind the database but never ahead. A database that lacks
// the change must therefore be an older copy, and a server that used it would remove newer uploads.

#include <memory>

#include "persistence/content/content_store.hpp"
#include "persistence/metadata/database.hpp"
#include "persistence/metadata/metadata_store.hpp"

namespace berth::server {

/// Throws `wrong_store` if the database is older than the storage's record. Otherwise returns a
/// store that acts like `rows` and keeps the record up to date. `database` and `content` outlive
/// it.
std::unique_ptr<metadata_store> track_last_change(std::unique_ptr<metadata_store> rows,
                                                  sql::database& database, content_store& content);

}  // namespace berth::server
