#include "actors/node.hpp"

#include <caf/send.hpp>

#include "actors/call.hpp"
#include "actors/supervisor.hpp"

namespace berth {

node::node(caf::actor_system& system, const environment& env) : crew_(std::make_shared<crew>(env)) {
  start_supervisor(system, crew_);
}

node::~node() {
  crew_->stopped = true;
  crew_->draining = true;
  caf::anon_send_exit(crew_->supervisor.get(), caf::exit_reason::kill);
}

admission_actor node::admission() const {
  return crew_->admission.get();
}

void node::run_blocking(std::function<void()> work, std::function<void(result<>)> then) const {
  call(crew_->calls.get(), job{std::move(work)}, std::move(then));
}

void node::run_download(std::function<void()> work, std::function<void(result<>)> then) const {
  call(crew_->downloads.get(), job{std::move(work)}, std::move(then));
}

void node::drain(std::function<void()> then) const {
  crew_->draining = true;
  call(crew_->supervisor.get(), drain_request{},
       [then = std::move(then)](const result<>&) { then(); });
}

}  // namespace berth
