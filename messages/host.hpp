#pragma once

// The machine's own clock and randomness. Actors get theirs from their `environment`.

#include <string>

#include "messages/ids.hpp"

namespace berth {

timestamp system_time();

/// So many unguessable bytes.
std::string random_secret(std::size_t size);

}  // namespace berth
