#pragma once

#include <atomic>

#include "io/telemetry/shared_answer.hpp"

namespace berth {
struct environment;
namespace sql {
class database;
}
}  // namespace berth

namespace berth::telemetry {

/// Makes the route `/healthz`, which succeeds whenever the process can answer.
http::route liveness_route();

/// `/readyz`: this node is not draining, has a worker to spare, can begin a transaction, and finds
/// the storage that belongs to its database, in place and writable.
class readiness {
 public:
  readiness(const node& actors, const environment& env, sql::database& database);

  http::route route();
  void begin_draining() { draining_ = true; }

 private:
  std::atomic<bool> draining_ = false;
  shared_answer answer_;
};

}  // namespace berth::telemetry
