#pragma once

// A number in the database that only grows. It rises before rows are forgotten, so a row that is
// missing within one generation has never been there. Calls block, and throw `failure`.

#include <cstdint>

#include "persistence/metadata/database.hpp"

namespace berth::sql {

/// Zero until it is first advanced.
std::uint64_t read_generation(database& source);

/// Durably raises it, and gives the new value. That is at least the database's time, so a restored
/// database also overtakes the one that it replaces.
std::uint64_t advance_generation(database& target);

}  // namespace berth::sql
