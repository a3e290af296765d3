#pragma once

#include "io/http/stream.hpp"

namespace berth::http {

/// Serves one request. It sets the stream's answer, sends the answer itself, or throws.
using handler = std::function<task<>(stream&)>;

/// Serves the requests at and below the base path. Any thread may call it.
class endpoint {
 public:
  virtual ~endpoint() = default;
  /// Picks the handler. It also sets the stream's route, upload and protocol header for refusals.
  virtual handler choose_handler(stream& current) = 0;
  /// May change the answer to a request that ended with an exception.
  virtual void adapt_refusal(stream& current) = 0;
};

/// Passes a request to the route or the endpoint that its path names.
task<> dispatch(stream& current);

/// Makes the exception that is being handled the answer, or aborts an answer that has begun.
void answer_with_fault(stream& current);

}  // namespace berth::http
