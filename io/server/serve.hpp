#pragma once

#include "config/settings.hpp"

namespace berth::server {

/// Runs the server until it is told to stop, and gives the exit code.
int serve(const settings& chosen);

}  // namespace berth::server
