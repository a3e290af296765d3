#pragma once

#include "io/http/connection.hpp"

namespace berth::http {

/// Answers a connection's requests, one after another, until it should be closed.
awaitable<void> serve_requests(connection& link);

}  // namespace berth::http
