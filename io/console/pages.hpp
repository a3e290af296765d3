#pragma once

#include "io/http/route.hpp"

namespace berth::console {

/// `/console/`. Its files are the same for everyone and hold no data, so they need no key.
http::route console_route();

/// `/api/v1/openapi.json`. It goes before the API's own route.
http::route openapi_route();

/// A route that refuses every method but GET and HEAD.
http::route read_only_route(
    std::string path, std::function<void(const http::request&, const http::responder&)> handle);

}  // namespace berth::console
