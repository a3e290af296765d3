#pragma once

#include <string_view>
#include "io/http/route.hpp"

namespace berth::web {

/// `/console/`. Its files are the same for everyone and hold no data, so they need no key.
http::route console_route();

/// `/api/v1/openapi.json`. It must be mounted before the API's route, which would also match.
http::route openapi_route();

/// The text of a file in `console/`, or of `openapi.json`. Empty for any other name.
std::string_view embedded_file(std::string_view name);

}  // namespace berth::web
