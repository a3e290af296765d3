#pragma once

#include "io/protocols/protocol.hpp"

namespace berth::protocols {

struct write_terms {
  /// How the write ends if the whole body arrives.
  ending how = ending::whole;
  /// Sends 104 answers with the durable offset during a long body.
  bool reports_progress = false;
};

/// Passes the request's body to the writer as it arrives, and releases the writer whatever happens.
/// Returns the row after the write. On failure, it also sets the stream's answer to the problem.
task<result<snapshot>> write_body(stream& current, opened lease, write_terms terms);

}  // namespace berth::protocols
