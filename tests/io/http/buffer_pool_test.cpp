#include "io/http/buffer_pool.hpp"

#include "tests/support/catch.hpp"

namespace berth::http {

TEST_CASE("Past its budget the pool serves those who wait, in order, before any newcomer") {
  const auto pool = std::make_shared<buffer_pool>(2 * buffer_pool::block_bytes);
  buffer_pool::block first = pool->try_take();
  buffer_pool::block filled = pool->try_take();
  const std::string_view all(filled.get(), buffer_pool::block_bytes);
  bytes second = pool->keep(std::move(filled), all);
  CHECK_FALSE(pool->try_take());
  buffer_pool::block early;
  buffer_pool::block late;
  const auto early_place =
      pool->take_later([&](buffer_pool::block given) { early = std::move(given); });
  const auto late_place =
      pool->take_later([&](buffer_pool::block given) { late = std::move(given); });
  CHECK_FALSE(early);
  second = {};
  CHECK((early && !late && !pool->try_take()));
  first = nullptr;
  CHECK(late);
  early = late = nullptr;
  CHECK(pool->used_bytes() == 0);
}

TEST_CASE("Those who have left the line get no block, however many they are") {
  const auto pool = std::make_shared<buffer_pool>(2 * buffer_pool::block_bytes);
  std::vector<buffer_pool::block> held{pool->try_take(), pool->try_take()};
  int served = 0;
  std::vector<buffer_pool::ticket> places(100'000);
  for (buffer_pool::ticket& place : places)
    place = pool->take_later([&](const buffer_pool::block&) { ++served; });
  places.erase(places.begin(), places.end() - 1);
  held.clear();
  CHECK(served == 1);
  CHECK(pool->try_take());
}

TEST_CASE("A few bytes do not keep a whole block, and still count") {
  const auto pool = std::make_shared<buffer_pool>(0);
  buffer_pool::block block = pool->try_take();
  *block = 'x';
  const std::string_view first(block.get(), 1);
  bytes kept = pool->keep(std::move(block), first);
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
    const bytes& each = placed.emplace_back(pool->place(content, offset));
    CHECK(reinterpret_cast<std::uintptr_t>(each.view.begin()) % disk_block_bytes ==
          offset % disk_block_bytes);
  }
  placed.push_back(pool->place(content, 0));
  for (const bytes& each : placed) CHECK(each.view == content);
  CHECK(pool->used_bytes() == 2 * buffer_pool::block_bytes);
}

}  // namespace berth::http
