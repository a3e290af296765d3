#include "actors/runtime/actor_state.hpp"

namespace berth {

void actor_state::start(task<> work) {
  const auto place = tasks_.emplace(tasks_.end());
  *place = run_to_end(std::move(work), place);
  wake(place->frame());
}

void actor_state::wake(std::coroutine_handle<> waiter) {
  woken_.push_back(waiter);
  if (std::exchange(resuming_, true)) return;
  // A resumed coroutine may wake more, so the list grows under the loop.
  for (std::size_t next = 0; next < woken_.size();) {
    const std::coroutine_handle<> current = woken_[next++];
    current.resume();
    finished_.clear();
  }
  woken_.clear();
  resuming_ = false;
}

void actor_state::abandon_tasks() {
  resuming_ = true;
  tasks_.clear();
}

task<> actor_state::run_to_end(task<> work, std::list<task<>>::iterator place) {
  try {
    co_await work;
  } catch (const std::exception& thrown) {
    self_.quit(caf::make_error(caf::sec::runtime_error, std::string(thrown.what())));
  }
  finished_.splice(finished_.end(), tasks_, place);
}

}  // namespace berth
