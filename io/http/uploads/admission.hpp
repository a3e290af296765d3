#pragma once

// The requests that handlers make of the admission actor, as awaitables.

#include "io/http/exchange.hpp"
#include "messages/interfaces.hpp"

namespace berth::http {

/// Sets the exchange's upload, if one is made.
awaitable<result<opened>> ask_create(exchange& current, create_upload message);
/// If `state` refuses the request, that is the result, and the exchange's answer too.
awaitable<result<opened>> ask_acquire(exchange& current, std::function<acquire_writer()> state);

// These are about the exchange's upload.

awaitable<result<snapshot>> ask_offset(exchange& current);
awaitable<result<snapshot>> ask_inspect(exchange& current);
awaitable<result<>> ask_cancel(exchange& current);
/// Also takes the credential from the `token` parameter, which may hold a link or a grant.
awaitable<result<download>> ask_download(exchange& current);

/// The sum of the lengths of a concatenation's parts, if each has one by now.
awaitable<std::optional<std::uint64_t>> length_of_parts(exchange& current, snapshot row);

/// The row after a failed write, if the upload can still take bytes. Else null.
awaitable<snapshot> resumable_row(exchange& current, errc failed_with);

/// After a failed creation whose URL the client was never told: cancels the upload, which nobody
/// could resume, so that its quota is free at once.
awaitable<void> cancel_unreachable(exchange& current, opened made);

}  // namespace berth::http
