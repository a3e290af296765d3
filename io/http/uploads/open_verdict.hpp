#pragma once

// How a stock tus client is kept waiting for a slow check, and learns of its verdict. Such a client
// retries only a few times, ignores `Retry-After`, and starts from zero after a failed HEAD.

#include "io/http/exchange.hpp"
#include "messages/requests.hpp"

namespace berth::http {

/// False with `Prefer: respond-async`, by which a client says that it asks again by itself.
bool waits_for_verdict(const exchange& current);

/// Where a client is told to resume, so that its next PATCH meets the verdict.
struct resumption {
  snapshot row;
  std::uint64_t offset = 0;
  /// Empty if the client has only the length left to send again.
  std::optional<std::uint64_t> length;
};

/// For the exchange's upload, if it is being verified or a check has rejected it.
awaitable<std::optional<resumption>> find_resumption(exchange& current);

/// If the answer is the problem `verifying`, sends it, and ends it only with the verdict. The
/// client's retry then finds the verdict, however long the checks took.
awaitable<void> hold_until_verdict(exchange& current);

}  // namespace berth::http
