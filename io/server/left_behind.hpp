#pragma once

// Refusals of a start that would leave uploads behind. Each says how many, and what to do.

#include <string>

#include "config/settings.hpp"
#include "persistence/metadata/database.hpp"

namespace berth::server {

/// Throws `wrong_store` if the data directory has uploads, in its embedded database or as content,
/// that belong to another store id than `id`.
void expect_nothing_left_behind(const settings& chosen, const std::string& id);

/// Throws the `wrong_store` for a storage that has no store id, beside a database that was used.
[[noreturn]] void refuse_new_storage(sql::database& database);

}  // namespace berth::server
