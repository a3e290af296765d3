#pragma once

// The tables of the current format. Every name begins with `berth_`, so that an application can
// keep its own tables in the same database.

#include "persistence/metadata/database.hpp"

namespace berth::sql {

inline constexpr std::int64_t current_format = 2;

/// The numbers of PostgreSQL's advisory locks, far from the small ones that applications use.
/// Tenants have positive numbers.
inline constexpr std::int64_t schema_lock = -0x6265'7274'6801;
inline constexpr std::int64_t free_space_lock = -0x6265'7274'6802;

/// Makes the tables, their indexes and the view. `berth_store` is left without its one row.
void create_schema(connection& link);

/// Whether the table exists and has this column. A missing table is no error.
bool has_column(connection& link, const std::string& table, const std::string& column);

/// Runs statements that are separated by semicolons and have no parameters.
void run_script(connection& link, std::string_view script);

}  // namespace berth::sql
