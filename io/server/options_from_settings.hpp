#pragma once

// The operator's settings, as each part of the server takes them.

#include "actors/environment.hpp"
#include "config/settings.hpp"
#include "io/http/options.hpp"

namespace berth::server {

policy policy_of(const settings& chosen);
http::options http_options_of(const settings& chosen);

}  // namespace berth::server
