#include "tests/support/seeded_scheduler.hpp"

#include <algorithm>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/scheduler/test_coordinator.hpp>
#include <utility>

namespace berth::testing {

struct seeded_scheduler::runtime {
  struct testing_config : caf::actor_system_config {
    testing_config() {
      set("scheduler.policy", caf::atom("testing"));
      set("logger.inline-output", true);
    }
  };

  testing_config config;
  caf::actor_system system{config};
  caf::scheduler::test_coordinator& coordinator =
      static_cast<caf::scheduler::test_coordinator&>(system.scheduler());
};

seeded_scheduler::seeded_scheduler(std::uint64_t seed)
    : runtime_(std::make_unique<runtime>()),
      random_(seed),
      now_(std::chrono::sys_days{std::chrono::year{2030} / 1 / 1}) {
  // An actor that a failed test leaves behind must not hang the program.
  runtime_->system.await_actors_before_shutdown(false);
  runtime_->coordinator.run();
}

seeded_scheduler::~seeded_scheduler() {
  // Dropping a job or a timer can release an actor, which then wants to run once more.
  do {
    std::exchange(ready_, {}).clear();
    std::exchange(delayed_, {}).clear();
    runtime_->coordinator.clock().cancel_all();
  } while (runtime_->coordinator.run() > 0 || !ready_.empty() || !delayed_.empty());
}

caf::actor_system& seeded_scheduler::system() {
  return runtime_->system;
}

void seeded_scheduler::assign_new_actors() {
  owners_.resize(runtime_->system.latest_actor_id() + 1, current_);
}

process_id seeded_scheduler::owner_of(caf::resumable* actor) const {
  return owners_.at(static_cast<caf::scheduled_actor*>(actor)->id());
}

void seeded_scheduler::run_as(process_id owner, const std::function<void()>& action) {
  assign_new_actors();
  const process_id outer = std::exchange(current_, owner);
  action();
  assign_new_actors();
  current_ = outer;
}

void seeded_scheduler::post(process_id owner, std::function<void()> work, duration delay) {
  if (delay > duration{})
    delayed_.emplace(now_ + delay, job{owner, std::move(work)});
  else
    ready_.push_back({owner, std::move(work)});
}

bool seeded_scheduler::step() {
  assign_new_actors();
  auto& actors = runtime_->coordinator.jobs;
  const std::size_t count = actors.size() + ready_.size();
  const std::size_t first = count == 0 ? 0 : random_.below(count);
  for (std::size_t tried = 0; tried < count; ++tried) {
    const std::size_t index = (first + tried) % count;
    if (index < actors.size()) {
      const process_id owner = owner_of(actors[index]);
      if (is_paused(owner)) continue;
      std::swap(actors.front(), actors[index]);
      run_as(owner, [this] { runtime_->coordinator.run_once(); });
      return true;
    }
    job& chosen = ready_[index - actors.size()];
    if (is_paused(chosen.owner)) continue;
    std::swap(chosen, ready_.back());
    const job taken = std::move(ready_.back());
    ready_.pop_back();
    run_as(taken.owner, taken.work);
    return true;
  }
  return false;
}

void seeded_scheduler::settle() {
  for (bool busy = true; busy;) busy = step();
}

void seeded_scheduler::advance(duration time) {
  now_ += time;
  runtime_->coordinator.advance_time(time);
  while (!delayed_.empty() && delayed_.begin()->first <= now_)
    ready_.push_back(std::move(delayed_.extract(delayed_.begin()).mapped()));
}

void seeded_scheduler::advance_to_timer(duration limit) {
  const auto& clock = runtime_->coordinator.clock();
  if (!delayed_.empty()) limit = std::min(limit, delayed_.begin()->first - now_);
  if (!clock.schedule().empty())
    limit =
        std::min(limit, std::chrono::ceil<duration>(clock.schedule().begin()->first - clock.now()));
  advance(std::max(limit, duration{}));
}

void seeded_scheduler::run_for(duration time) {
  const timestamp end = now_ + time;
  for (settle(); now_ < end; settle()) advance_to_timer(end - now_);
}

}  // namespace berth::testing
