#include "actors/workers/fair_queue.hpp"

#include "tests/support/catch.hpp"

namespace berth::testing {
namespace {

void push_many(fair_queue<int>& queue, const std::string& tenant, int count) {
  for (int i = 0; i < count; ++i) queue.push(tenant, i);
}

/// Starts all that may start, one item a lane, and gives the tenants in that order.
std::string start_all(fair_queue<int>& queue) {
  std::string started;
  while (queue.can_start()) started += queue.start([](std::size_t) { return 1U; }, [](int) {});
  return started;
}

}  // namespace

TEST_CASE("C14: a tenant alone uses every lane, and another gets its share at once") {
  fair_queue<int> queue(4, 100);
  push_many(queue, "a", 20);
  CHECK(start_all(queue) == "aaaa");
  push_many(queue, "b", 20);
  CHECK(start_all(queue) == "bb");
  queue.finish("a");
  queue.finish("a");
  CHECK(start_all(queue).empty());
  queue.finish("b");
  CHECK(start_all(queue).size() == 1);
}

TEST_CASE("C14: many tenants take turns in the ordinary lanes") {
  fair_queue<int> queue(2, 100);
  for (const char* tenant : {"a", "b", "c"}) push_many(queue, tenant, 5);
  CHECK(start_all(queue) == "ab");
  queue.finish("a");
  CHECK(start_all(queue) == "c");
}

TEST_CASE("C14: a tenant that fills the queue shuts out only itself") {
  fair_queue<int> queue(1, 10);
  push_many(queue, "a", 10);
  CHECK_FALSE(queue.has_room_for("a"));
  CHECK(queue.has_room_for("b"));
  for (const char* tenant : {"b", "c"}) push_many(queue, tenant, 5);
  CHECK_FALSE(queue.has_room_for("d"));
}

}  // namespace berth::testing
