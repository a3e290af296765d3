#pragma once

#include <caf/actor_system.hpp>
#include <functional>
#include <memory>

#include <boost/core/noncopyable.hpp>
#include "actors/environment.hpp"
#include "messages/interfaces.hpp"

namespace berth {

struct actor_registry;

/// One server's actors, as front ends and tests see them. Calls may come from any thread.
class node : boost::noncopyable {
 public:
  /// Starts the supervisor, which starts the others.
  node(caf::actor_system& system, const environment& env);
  /// Ends the actors at once, as a crash would. They go when the scheduler next runs them.
  ~node();

  /// Ask anew for each request: the supervisor replaces an actor that has crashed.
  admission_actor admission() const;

  /// Runs short blocking work on a worker. `then` is called on
  /// any thread, with the `failure` that the work threw, or `overloaded`.
  void run_blocking(std::function<void()> work, std::function<void(result<>)> then) const;

  /// Likewise for reading content, which must not hold up other work when the storage is slow.
  void run_download(std::function<void()> work, std::function<void(result<>)> then,
                    std::string tenant = {}) const;
  /// Likewise for a tenant's request to the management API, which may read many rows.
  void run_management(std::function<void()> work, std::function<void(result<>)> then,
                      std::string tenant) const;

  /// Refuses new work with `draining`, lets writers commit what they have, then calls `then`.
  void drain(std::function<void()> then) const;

  /// The handles of all long-lived actors, for tests that crash them.
  const actor_registry& actors() const { return *registry_; }

 private:
  std::shared_ptr<actor_registry> registry_;
};

}  // namespace berth
