#pragma once

#include "io/http/route.hpp"

namespace berth::web {

/// `/console/`. Its files are the same for everyone and hold no data, so they need no key.
http::route console_route();

/// `/api/v1/openapi.json`. It must be mounted before the API's route, which would also match.
http::route openapi_route();

}  // namespace berth::web
