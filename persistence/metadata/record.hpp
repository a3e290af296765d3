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

/// How many `BERTH_UPLOAD_COLUMNS` there are.
inline constexpr std::size_t upload_column_count = 17;

/// From a row that starts with `BERTH_UPLOAD_COLUMNS`. Throws `internal` if it is damaged.
snapshot read_upload(const sql::row& cells);
std::vector<snapshot> read_uploads(const sql::rows& found);

/// The values of `BERTH_SNAPSHOT_COLUMNS`.
sql::row snapshot_columns(const upload& row);

/// Whether the two agree in all that is fixed at creation.
bool has_same_terms(const upload& one, const upload& other);

/// Text as the column `search_name` holds it.
std::string searchable(std::string_view text);

/// Stands for a name of any length and content, within one tenant, in an index.
std::string tenant_key(std::string_view tenant, std::string_view name);

/// The column `idempotency` of a row, if it had this owner.
std::string idempotency_column(const upload& row, const std::string& owner);

sql::statement select_for_update(const upload_id& id);
sql::statement insert_upload(const upload& row);
/// The statement fails, and so its transaction, unless the stored token is still `before`'s.
sql::statement update_upload(const upload& before, const upload& after);
/// Writes the columns that seldom change, which `update_upload` leaves out.
sql::statement update_owner_and_key(const upload& row);

}  // namespace berth
