#include "base/paired_hasher.hpp"

#include <future>
#include <random>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/seeded_random.hpp"

namespace berth {

TEST_CASE("Threads that hash at the same time each get the digest of their own pieces") {
  const std::string content = testing::seeded_random(4).bytes(1 << 20);
  const auto agrees = [&content](unsigned seed) {
    std::mt19937 random(seed);
    running_digest alone;
    running_digest shared;
    std::vector<std::vector<std::string_view>> calls(30);
    for (auto& pieces : calls)
      for (std::size_t count = random() % 6; count > 0; --count) {
        const std::size_t offset = random() % content.size();
        const std::size_t size = random() % 3 == 0 ? random() % 3 : random() % content.size();
        alone.update(pieces.emplace_back(std::string_view(content).substr(offset, size)));
      }
    for (const auto& pieces : calls) update_paired(shared, pieces);
    return shared.value() == alone.value();
  };
  std::vector<std::future<bool>> threads(GENERATE(1, 2, 7));
  for (unsigned seed = 0; auto& each : threads)
    each = std::async(std::launch::async, agrees, ++seed);
  for (auto& each : threads) CHECK(each.get());
}

TEST_CASE("Two digests of one thread each get their own pieces, however those are cut") {
  const std::string content = testing::seeded_random(5).bytes(300'000);
  const std::string_view all = content;
  const std::string_view part = all.substr(7, GENERATE(0, 100, 200'000));
  running_digest one;
  running_digest other;
  update_during(other, std::vector<std::string_view>{all.substr(0, 99), {}, all.substr(99)}, [&] {
    CHECK(is_hash_waiting());
    update_paired(one, std::vector{part});
    CHECK_FALSE(is_hash_waiting());
  });
  CHECK(one.value() == sha256(part));
  CHECK(other.value() == sha256(all));
}

TEST_CASE("A digest that finds no partner is updated alone, and none waits after a failure") {
  running_digest digest;
  update_during(digest, std::vector<std::string_view>{"hello"}, [] {});
  CHECK(digest.value() == sha256("hello"));
  CHECK_THROWS(update_during(digest, {}, [] { throw std::runtime_error("the write failed"); }));
  CHECK_FALSE(is_hash_waiting());
}

}  // namespace berth
