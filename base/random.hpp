#pragma once

#include <string>

namespace berth {

/// Gives `size` unguessable bytes. Actors get theirs from their `environment` instead.
std::string random_secret(std::size_t size);

}  // namespace berth
