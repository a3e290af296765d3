#pragma once

// Each handler sets the exchange's answer, or throws.

#include "io/http/exchange.hpp"

namespace berth::http {

awaitable<void> tus_create(exchange& current);
awaitable<void> tus_append(exchange& current);
awaitable<void> tus_offset(exchange& current);

awaitable<void> draft_create(exchange& current);
awaitable<void> draft_append(exchange& current);
awaitable<void> draft_offset(exchange& current);
awaitable<void> draft_terminate(exchange& current);

/// A PUT of the whole content.
awaitable<void> plain_create(exchange& current);
awaitable<void> terminate_upload(exchange& current);
awaitable<void> serve_download(exchange& current);

}  // namespace berth::http
