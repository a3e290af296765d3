#pragma once

#include <caf/fwd.hpp>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "tests/support/seeded_random.hpp"

namespace berth::testing {

/// Stands for one process. It owns the actors that it spawns and the blocking work that it posts.
// NOLINTNEXTLINE(performance-enum-size): its values are counted up, and have no names.
enum class process_id : std::uint32_t { none };

/// Runs actors, blocking work and timers on the calling thread, in an order that the seed decides,
/// under a clock that moves only when told to. Blocking work may call `step` and `advance`: the
/// world then goes on while that work is stuck where it is.
class seeded_scheduler {
 public:
  explicit seeded_scheduler(std::uint64_t seed);
  ~seeded_scheduler();
  seeded_scheduler(const seeded_scheduler&) = delete;
  seeded_scheduler& operator=(const seeded_scheduler&) = delete;

  caf::actor_system& system();
  timestamp now() const { return now_; }

  process_id new_process() { return process_id{++processes_}; }
  /// Calls `action` at once. Actors that it spawns belong to `owner`.
  void run_as(process_id owner, const std::function<void()>& action);
  /// Makes `work` ready to run after `delay`.
  void post(process_id owner, std::function<void()> work, duration delay = {});
  /// Nothing of a paused process runs. Its messages and work wait. Pauses nest.
  void pause(process_id owner) { paused_.insert(owner); }
  void resume(process_id owner) { paused_.erase(paused_.find(owner)); }
  bool is_paused(process_id owner) const { return paused_.contains(owner); }

  /// Handles one message or runs one piece of work. False if nothing is ready.
  bool step();
  /// Steps until nothing is ready.
  void settle();
  /// Moves the clock, and runs nothing.
  void advance(duration time);
  /// Moves the clock to the next timer, but by no more than `limit`.
  void advance_to_timer(duration limit);
  /// Lets time pass from timer to timer, and runs all that is ready at each.
  void run_for(duration time);

 private:
  struct runtime;
  struct job {
    process_id owner;
    std::function<void()> work;
  };

  process_id owner_of(caf::resumable* actor) const;
  void assign_new_actors();

  std::unique_ptr<runtime> runtime_;
  seeded_random random_;
  timestamp now_;
  std::uint32_t processes_ = 0;
  process_id current_ = process_id::none;
  /// By actor id.
  std::vector<process_id> owners_;
  std::multiset<process_id> paused_;
  std::vector<job> ready_;
  std::multimap<timestamp, job> delayed_;
};

}  // namespace berth::testing
