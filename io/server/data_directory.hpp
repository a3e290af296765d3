#pragma once

#include "base/owned_fd.hpp"
#include "config/settings.hpp"

namespace berth::server {

void make_data_directory(const settings& chosen);

/// Makes the data directory. While the result lives, no other server can use its SQLite database.
owned_fd lock_data_directory(const settings& chosen);

}  // namespace berth::server
