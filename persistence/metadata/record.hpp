#pragma once

// How an upload is stored. What queries and people ask about has columns of its own. The rest is in
// three JSON objects: `metadata` is the client's, `terms` is fixed at creation, and `progress`
// changes.

#include <string>

#include "messages/requests.hpp"
#include "persistence/metadata/database.hpp"

/// The columns that describe an upload, in its own row and in an event, as a literal to make
/// statements of.
#define BERTH_SNAPSHOT_COLUMNS                                                         \
  "id, tenant, owner, path, kind, created_at, metadata, terms, state, token, length, " \
  "upload_offset, sha256, updated_at, expires_at, progress"
/// The columns that `read_upload` takes.
#define BERTH_UPLOAD_COLUMNS BERTH_SNAPSHOT_COLUMNS ", history"
#define BERTH_SELECT_UPLOADS "SELECT " BERTH_UPLOAD_COLUMNS " FROM berth_upload_rows"

namespace berth {

inline constexpr std::size_t upload_column_count = 17;

/// Parses a row that starts with `BERTH_UPLOAD_COLUMNS`. Throws `internal` if it is damaged.
snapshot read_upload(const sql::row& cells);
std::vector<snapshot> read_uploads(const sql::rows& found);

sql::row snapshot_columns(const upload& row);

/// Whether the two agree in all that is fixed at creation.
bool has_same_terms(const upload& one, const upload& other);

/// Returns the text as the column `search_name` holds it: printable, and in lower case.
std::string searchable(std::string_view text);

/// Returns a hash of the tenant and the name, which is short enough for an index.
std::string tenant_key(std::string_view tenant, std::string_view name);

/// Returns the value that the row's column `idempotency` would have with this owner.
std::string idempotency_column(const upload& row, const std::string& owner);

sql::statement select_for_update(const upload_id& id);
sql::statement insert_upload(const upload& row);
/// Writes `after`. The whole transaction fails unless the stored token is still `before`'s.
sql::statement update_upload(const upload& before, const upload& after);
/// Writes the columns that seldom change, which `update_upload` leaves out.
sql::statement update_owner_and_key(const upload& row);

}  // namespace berth
