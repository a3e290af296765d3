#pragma once

#include <atomic>

#include "io/http/route.hpp"
#include "io/telemetry/store_health.hpp"

namespace berth::telemetry {

/// Makes the route `/healthz`, which succeeds whenever the process can answer.
http::route liveness_route();

/// `/readyz`: this node is not draining, can begin a transaction, and finds the storage that
/// belongs to its database, in place and writable.
class readiness {
 public:
  explicit readiness(store_health& stores) : stores_(stores) {}

  http::route route();
  void begin_draining() { draining_ = true; }

 private:
  store_health& stores_;
  std::atomic<bool> draining_ = false;
};

}  // namespace berth::telemetry
