#include "base/write_priority.hpp"

#include <algorithm>

#include "tests/support/catch.hpp"

namespace berth {
namespace {

constexpr std::uint64_t small_length = 1000;
constexpr std::uint64_t far_offset = std::uint64_t{1} << 30;

}  // namespace

TEST_CASE("A writer gives way only to an upload that is much smaller than what it has written") {
  write_priority priority;
  const auto now = write_priority::clock::now();
  const write_priority::claim unknown(std::nullopt, priority);
  CHECK_FALSE(priority.pause_until(far_offset, now));
  const write_priority::claim small(small_length, priority);
  CHECK_FALSE(priority.pause_until(small_length * write_priority::length_ratio / 2, now));
  CHECK(priority.pause_until(small_length * write_priority::length_ratio * 2, now));
}

TEST_CASE("A claim that has ended soon stops pausing writers, but they remember it") {
  write_priority priority;
  const auto before = write_priority::clock::now();
  CHECK_FALSE(priority.expects_claims(far_offset, before));
  for (const std::uint64_t length : {small_length, far_offset})
    const write_priority::claim ended(length, priority);
  const auto after = write_priority::clock::now();
  CHECK_FALSE(priority.pause_until(far_offset, after + write_priority::step));
  CHECK(priority.expects_claims(far_offset, after + write_priority::step));
  CHECK_FALSE(priority.expects_claims(small_length, after));
  CHECK_FALSE(priority.expects_claims(far_offset, after + write_priority::memory));
}

TEST_CASE("A claim that never ends takes half of the writers' time, however many they are") {
  write_priority priority;
  const write_priority::claim endless(small_length, priority);
  const int writers = GENERATE(1, 8);
  constexpr int steps = 10'000;
  int paused = 0;
  int in_a_row = 0;
  int most_in_a_row = 0;
  auto now = write_priority::clock::now();
  for (int i = 0; i < steps; ++i, now += write_priority::step) {
    bool pauses = false;
    for (int writer = 0; writer < writers; ++writer)
      pauses |= priority.pause_until(far_offset, now).has_value();
    paused += pauses ? 1 : 0;
    in_a_row = pauses ? in_a_row + 1 : 0;
    most_in_a_row = std::max(most_in_a_row, in_a_row);
  }
  CHECK(paused == steps / 2);
  CHECK(most_in_a_row * write_priority::step == write_priority::longest_pause);
}

TEST_CASE("A writer that wakes late still gets its turn after the longest pause") {
  write_priority priority;
  const write_priority::claim endless(small_length, priority);
  const auto began = write_priority::clock::now();
  auto now = began;
  while (const auto until = priority.pause_until(far_offset, now)) {
    now = *until + (2 * write_priority::step);
    priority.note_wake_up(*until, now);
    REQUIRE(now - began <= write_priority::longest_pause + (3 * write_priority::step));
  }
}

}  // namespace berth
