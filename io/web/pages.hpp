#pragma once

#include <string_view>
#include "io/http/route.hpp"

namespace berth::web {

/// Makes the route `/console/`. Its files hold no data, so they need no key.
http::route console_route();

/// Makes the route `/api/v1/openapi.json`. Mount it before the API's route, which also matches.
http::route openapi_route();

/// The text of a file in `console/`, or of `openapi.json`. Empty for any other name.
std::string_view embedded_file(std::string_view name);

}  // namespace berth::web
