#pragma once

#include "io/http/exchange.hpp"
#include "messages/interfaces.hpp"

namespace berth::http {

struct feed_terms {
  /// For a body that comes whole.
  ending how = ending::whole;
  /// Sends 104 answers with the durable offset during a long body.
  bool reports_progress = false;
};

/// Passes the request's body to the writer as it arrives, and releases the writer whatever happens.
/// Gives the row afterwards. On failure it also sets the exchange's answer to the problem.
awaitable<result<snapshot>> feed_body(exchange& current, opened lease, feed_terms terms);

}  // namespace berth::http
