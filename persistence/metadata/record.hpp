#pragma once

// How an upload is stored. What queries need has columns of its own. The rest is packed into two
// columns of tab-separated ASCII fields, which costs a fraction of forty columns: `terms` is fixed
// at creation, and `progress` changes.

#include <string>
#include <string_view>

#include "messages/requests.hpp"
#include "persistence/metadata/database.hpp"

/// The columns that `read_upload` takes, as a literal to make statements of.
#define BERTH_UPLOAD_COLUMNS "id, tenant, created_at, state, token, terms, progress, history"

namespace berth {

/// From a row that starts with `BERTH_UPLOAD_COLUMNS`. Throws `internal` if it is damaged.
snapshot read_upload(const sql::row& cells);
std::vector<snapshot> read_uploads(const sql::rows& found);

std::string pack_terms(const upload& row);
std::string pack_progress(const upload& row);

/// Whether the two agree in all that is fixed at creation.
bool has_same_terms(const upload& one, const upload& other);

/// Text as the column `search_name` holds it.
std::string searchable(std::string_view text);

/// Stands for a name of any length and content, within one tenant, in an index.
std::string tenant_key(std::string_view tenant, std::string_view name);

sql::statement select_for_update(const upload_id& id);
sql::statement insert_upload(const upload& row);
/// The statement fails, and so its transaction, unless the stored token is still `before`'s.
sql::statement update_upload(const upload& before, const upload& after);
sql::statement update_idempotency(const upload& row);

}  // namespace berth
