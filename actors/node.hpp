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
  /// Ends the actors without draining, as a crash would. Each exits when it is next scheduled.
  ~node();

  /// Returns the admission actor. Do not keep the handle, since a crashed actor is replaced.
  admission_actor admission() const;

  /// Reads content on the downloads' worker, within a tenant's share. `then` is called on any
  /// thread, with the `failure` that the work threw, or `overloaded`.
  void run_download(std::function<void()> work, std::function<void(result<>)> then,
                    std::string tenant = {}) const;
  /// Like `run_download`, on the worker for management requests, which may read many rows.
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
