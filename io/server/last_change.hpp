#pragma once

// The storage holds a note of the last change that the database committed. The note is written only
// after that commit, so a crash can leave it behind the database and never ahead. A database that
// lacks the change is therefore an older copy, under which a server would remove newer uploads.

#include <memory>

#include "persistence/content/content_store.hpp"
#include "persistence/metadata/database.hpp"
#include "persistence/metadata/metadata_store.hpp"

namespace berth::server {

/// Throws `wrong_store` if the database is older than the storage's note. Otherwise gives a store
/// that acts like `rows`, and keeps the note up to date. `database` and `content` outlive it.
std::unique_ptr<metadata_store> track_last_change(std::unique_ptr<metadata_store> rows,
                                                  sql::database& database, content_store& content);

}  // namespace berth::server
