#pragma once

#include <memory>

#include "config/settings.hpp"
#include "io/remote/gateway/port.hpp"

namespace berth::cli {

/// Null unless `actor-listen` is set.
std::unique_ptr<remote::port> open_actor_port(const settings& chosen, const node& actors);

}  // namespace berth::cli
