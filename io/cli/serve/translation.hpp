#pragma once

// The operator's settings, as each part of the server takes them.

#include "actors/environment.hpp"
#include "config/settings.hpp"
#include "io/http/options.hpp"

namespace berth::cli {

policy policy_of(const settings& chosen);
http::options http_options_of(const settings& chosen);

/// The real clock and real randomness, for an `environment`.
timestamp system_time();
std::string secure_random(std::size_t size);

}  // namespace berth::cli
