#pragma once

// What lies at and below the base path: which protocol a request speaks, and what it asks.

#include "io/http/exchange.hpp"

namespace berth::http {

inline constexpr std::string_view tus_lines = "Tus-Resumable: 1.0.0\r\n";

using upload_handler = awaitable<void> (*)(exchange&);

/// Also sets the exchange's route, upload and protocol lines, so that any refusal has them.
upload_handler choose_upload_handler(exchange& current);

/// Stock clients take nearly any failed offset request as an order to start again from zero. So
/// there, a passing fault becomes 423, and the end of an upload 410.
void adapt_offset_refusal(exchange& current);

}  // namespace berth::http
