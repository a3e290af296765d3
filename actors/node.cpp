#include "actors/node.hpp"

#include <caf/send.hpp>

#include "actors/runtime/call.hpp"
#include "actors/spawn.hpp"

namespace berth {

node::node(caf::actor_system& system, const environment& env)
    : registry_(std::make_shared<actor_registry>(env)) {
  start_supervisor(system, registry_);
}

node::~node() {
  registry_->stopped = true;
  registry_->draining = true;
  caf::anon_send_exit(registry_->supervisor.get(), caf::exit_reason::kill);
}

admission_actor node::admission() const {
  return registry_->admission.get();
}

void node::run_download(std::function<void()> work, std::function<void(result<>)> then,
                        std::string tenant) const {
  call(registry_->downloads.get(), job{std::move(work), std::move(tenant)}, std::move(then));
}

void node::run_management(std::function<void()> work, std::function<void(result<>)> then,
                          std::string tenant) const {
  call(registry_->scans.get(), job{std::move(work), std::move(tenant)}, std::move(then));
}

void node::drain(std::function<void()> then) const {
  registry_->draining = true;
  call(registry_->supervisor.get(), drain_request{},
       [then = std::move(then)](const result<>&) { then(); });
}

}  // namespace berth
