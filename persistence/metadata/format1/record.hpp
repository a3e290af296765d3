#pragma once

#include "messages/upload.hpp"
#include "persistence/metadata/database.hpp"

/// The columns that `read_upload` takes, except the history.
#define BERTH_FORMAT1_COLUMNS "id, tenant, created_at, state, token, terms, progress"

namespace berth::format1 {

/// Parses a row that starts with `BERTH_FORMAT1_COLUMNS` and the history. Throws `internal` if the
/// row is damaged.
upload read_upload(const sql::row& cells);

}  // namespace berth::format1
