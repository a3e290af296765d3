#include "actors/delivery_slots.hpp"

#include "tests/support/catch.hpp"

namespace berth::testing {
namespace {

constexpr duration time_limit = std::chrono::seconds{16};

/// Tenants with endless events, whose deliveries end only when a test says so.
struct slots_fixture {
  /// Shares the free slots and takes them all. The tenants' newest events happened at `newest`.
  std::size_t fill(event_queue queue, const std::vector<std::string>& names,
                   timestamp newest = {}) {
    std::vector<waiting_tenant> tenants;
    tenants.reserve(names.size());
    for (const std::string& name : names) tenants.push_back({name, newest});
    const std::size_t before = taken.size();
    for (const event_claim& claim : slots.share(queue, tenants, last_turn, now, time_limit))
      for (std::size_t i = 0; i < claim.limit; ++i)
        taken.push_back(slots.take(claim, {.at = newest}, now));
    return taken.size() - before;
  }

  delivery_slots slots;
  std::vector<delivery_slots::handle> taken;
  std::string last_turn;
  instant now{};
};

using enum event_queue;

}  // namespace

TEST_CASE_METHOD(slots_fixture, "C14: busy tenants leave delivery slots for the next tenant") {
  CHECK(fill(retries, {"a"}) == 8);
  CHECK(fill(first_tries, {"a"}) == 32);
  CHECK(fill(first_tries, {"a"}) == 0);
  CHECK(fill(first_tries, {"a", "b"}) == 16);
  CHECK(fill(first_tries, {"c"}) == 8);
  CHECK(fill(retries, {"a", "b"}) == 4);
}

TEST_CASE_METHOD(slots_fixture, "C14: more tenants than slots take turns") {
  std::vector<std::string> names;
  for (int i = 1; i <= 100; ++i) names.push_back(std::to_string(i));
  CHECK(fill(retries, names) == delivery_slots::for_retries);
  CHECK(last_turn == "16");
  fill(first_tries, names, timestamp{duration{1}});
  CHECK(last_turn == "64");
  CHECK(taken.size() == delivery_slots::total);
}

TEST_CASE_METHOD(slots_fixture, "C14: a tenant's spare slots last for the whole time limit") {
  fill(first_tries, {"a"});
  for (duration passed{1}; passed < time_limit; passed += time_limit / 8) {
    now = instant{passed};
    CHECK(fill(first_tries, {"a"}, timestamp{passed}) == 2);
    CHECK(fill(first_tries, {"a"}, timestamp{passed + duration{1}}) == 0);
  }
  slots.release(taken.back(), false);
  CHECK(fill(first_tries, {"a"}, timestamp{time_limit}) == 1);
}

TEST_CASE_METHOD(slots_fixture, "Only a retry that fails keeps its slot until the next tick") {
  fill(first_tries, {"a"});
  fill(retries, {"a"});
  for (const auto slot : taken) slots.release(slot, true);
  CHECK(fill(first_tries, {"a"}) == 32);
  CHECK(fill(retries, {"a"}) == 0);
  slots.release_failed();
  CHECK(fill(retries, {"a"}) == 8);
}

}  // namespace berth::testing
