#include "base/write_priority.hpp"

#include <algorithm>
#include <thread>

namespace berth {

write_priority::claim::claim(std::optional<std::uint64_t> length, write_priority& among)
    : among_(among) {
  const std::scoped_lock lock(among_.mutex_);
  place_ = among_.claimed_lengths_.insert(length.value_or(UINT64_MAX));
}

write_priority::claim::~claim() {
  const std::scoped_lock lock(among_.mutex_);
  const clock::time_point now = clock::now();
  among_.just_ended_.note(*place_, now, step);
  among_.remembered_.note(*place_, now, memory);
  among_.claimed_lengths_.erase(place_);
}

write_priority& write_priority::of_process() {
  static write_priority shared;
  return shared;
}

void write_priority::give_way(std::uint64_t offset) {
  while (const auto until = pause_until(offset, clock::now())) {
    std::this_thread::sleep_until(*until);
    note_wake_up(*until, clock::now());
  }
}

void write_priority::note_wake_up(clock::time_point due, clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (due != step_ends_at_ || now <= due) return;
  even_at_ += 2 * (now - due);
  step_ends_at_ = now;
  if (even_at_ - now >= longest_pause) writers_turn_ends_at_ = even_at_;
}

std::optional<write_priority::clock::time_point> write_priority::pause_until(
    std::uint64_t offset, clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  std::uint64_t shortest = claimed_lengths_.empty() ? UINT64_MAX : *claimed_lengths_.begin();
  shortest = std::min(shortest, just_ended_.at(now));
  if (shortest >= offset / length_ratio || now < writers_turn_ends_at_) return std::nullopt;
  // Writers that pause together share a step, so that it is counted once.
  if (now < step_ends_at_) return step_ends_at_;
  step_ends_at_ = now + step;
  even_at_ = std::max(even_at_, now) + (2 * step);
  if (even_at_ - step_ends_at_ >= longest_pause) writers_turn_ends_at_ = even_at_;
  return step_ends_at_;
}

bool write_priority::expects_claims(std::uint64_t offset, clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  return remembered_.at(now) < offset / length_ratio;
}

void write_priority::recent_minimum::note(std::uint64_t length, clock::time_point now,
                                          clock::duration lifetime) {
  if (length > at(now)) return;
  length_ = length;
  until_ = now + lifetime;
}

}  // namespace berth
