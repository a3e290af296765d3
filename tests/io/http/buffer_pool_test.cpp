#include "io/http/buffer_pool.hpp"

#include "tests/support/catch.hpp"

namespace berth::http {

TEST_CASE("Past its budget the pool serves those who wait, in order, before any newcomer") {
  const auto pool = std::make_shared<buffer_pool>(2 * buffer_pool::block_bytes);
  buffer_pool::block first = pool->try_take("a");
  buffer_pool::block filled = pool->try_take("a");
  const std::string_view all(filled.get(), buffer_pool::block_bytes);
  bytes second = pool->keep("a", std::move(filled), all);
  CHECK_FALSE(pool->try_take("a"));
  buffer_pool::block early;
  buffer_pool::block late;
  const auto early_place =
      pool->take_later("a", [&](buffer_pool::block given) { early = std::move(given); });
  const auto late_place =
      pool->take_later("a", [&](buffer_pool::block given) { late = std::move(given); });
  CHECK_FALSE(early);
  second = {};
  CHECK((early && !late && !pool->try_take("a")));
  first = nullptr;
  CHECK(late);
  early = late = nullptr;
  CHECK(pool->used_bytes() == 0);
}

TEST_CASE("Those who have left the line get no block, however many they are") {
  const auto pool = std::make_shared<buffer_pool>(2 * buffer_pool::block_bytes);
  std::vector<buffer_pool::block> held{pool->try_take("a"), pool->try_take("a")};
  int served = 0;
  std::vector<buffer_pool::ticket> places(100'000);
  for (buffer_pool::ticket& place : places)
    place = pool->take_later("a", [&](const buffer_pool::block&) { ++served; });
  places.erase(places.begin(), places.end() - 1);
  held.clear();
  CHECK(served == 1);
  CHECK(pool->try_take("a"));
}

TEST_CASE("A few bytes do not keep a whole block, and still count") {
  const auto pool = std::make_shared<buffer_pool>(0);
  buffer_pool::block block = pool->try_take("a");
  *block = 'x';
  const std::string_view first(block.get(), 1);
  bytes kept = pool->keep("a", std::move(block), first);
  CHECK(kept.view == "x");
  CHECK((pool->used_bytes() > 0 && pool->used_bytes() < 1024));
  kept = {};
  CHECK(pool->used_bytes() == 0);
}

TEST_CASE("Large content is placed in step with its offset, while the budget lasts") {
  const auto pool = std::make_shared<buffer_pool>(2 * buffer_pool::block_bytes);
  const std::string content(100'000, 'x');
  std::vector<bytes> placed;
  for (const std::uint64_t offset : {0, 4097}) {
    const bytes& each = placed.emplace_back(pool->place("a", content, offset));
    CHECK(reinterpret_cast<std::uintptr_t>(each.view.begin()) % disk_block_bytes ==
          offset % disk_block_bytes);
  }
  placed.push_back(pool->place("a", content, 0));
  for (const bytes& each : placed) CHECK(each.view == content);
  CHECK(pool->used_bytes() == 2 * buffer_pool::block_bytes);
}

TEST_CASE("A tenant alone gets the whole budget, and others still get blocks from the reserve") {
  const auto pool = std::make_shared<buffer_pool>(64 * buffer_pool::block_bytes);
  const auto take_all = [&](const std::string& tenant) {
    std::vector<buffer_pool::block> held;
    while (buffer_pool::block next = pool->try_take(tenant)) held.push_back(std::move(next));
    return held;
  };
  auto first = take_all("a");
  const auto second = take_all("b");
  const auto third = take_all("c");
  CHECK(first.size() == 64);
  CHECK(second.size() == 4);
  CHECK(third.size() == 2);

  SECTION("Blocks that come back go to the tenant that holds least, although it came later") {
    std::string order;
    std::vector<buffer_pool::block> given;
    const auto wait_as = [&](const std::string& tenant) {
      return pool->take_later(tenant, [&, tenant](buffer_pool::block block) {
        order += tenant;
        given.push_back(std::move(block));
      });
    };
    const std::vector places{wait_as("a"), wait_as("b"), wait_as("c")};
    while (!first.empty()) first.pop_back();
    CHECK(order == "cba");
  }
}

}  // namespace berth::http
