#pragma once

// These refuse to start a server whose settings would hide existing uploads. Each error says how
// many uploads there are, and what to do.

#include <string>

#include "config/settings.hpp"
#include "persistence/metadata/database.hpp"

namespace berth::server {

/// Throws `wrong_store` if the data directory has uploads, in its embedded database or as content,
/// that belong to another store id than `id`.
void expect_nothing_left_behind(const settings& chosen, const std::string& id);

/// Throws `wrong_store`, for the case that the database has been used but the storage has no store
/// id.
[[noreturn]] void refuse_new_storage(sql::database& database);

}  // namespace berth::server
