#pragma once

#include <caf/fwd.hpp>

#include "actors/registry.hpp"

namespace berth {

/// A worker runs blocking work for other actors. It makes a batch of the work that is waiting, and
/// never waits for more.
struct worker_shape {
  /// How many batches run at once.
  std::size_t lanes = 1;
  std::size_t batch_limit = 1;
  std::size_t queue_limit = 16384;
  /// The metadata worker calls this in its actor after each transaction, unless it is null.
  std::function<void()> after_batch;
};

/// It runs one transaction at a time, whatever `lanes` says.
metadata_worker spawn_metadata_worker(caf::actor_system& system, const environment& env,
                                      worker_shape shape);
content_worker spawn_content_worker(caf::actor_system& system, const environment& env,
                                    worker_shape shape);
job_worker spawn_job_worker(caf::actor_system& system, const environment& env, worker_shape shape);

}  // namespace berth
