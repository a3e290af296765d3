#include "io/access/api_key.hpp"

#include <atomic>
#include <fstream>
#include <thread>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "fixtures.hpp"
#include "tests/support/catch.hpp"

namespace berth::access_tests {
namespace {

struct first_start : empty_accounts {
  first_start() { std::filesystem::create_directory(directory); }
  ~first_start() {
    std::error_code ignored;
    std::filesystem::remove_all(directory, ignored);
  }

  std::string secret() const { return read_admin_key(directory).value_or(""); }
  std::vector<api_key> keys() const { return store.keys("", "", 100); }

  std::filesystem::path directory =
      std::filesystem::temp_directory_path() / ("berth-key-" + to_hex(random_secret(8)));
};

}  // namespace

TEST_CASE_METHOD(first_start, "The first start makes one private administrator's key") {
  CHECK(ensure_admin_key(store, directory));
  CHECK_FALSE(ensure_admin_key(store, directory));
  CHECK(std::filesystem::status(admin_key_path(directory)).permissions() ==
        std::filesystem::perms{0600});
  CHECK(keys().size() == 1);
  CHECK(holder_of(store.find_key(secret()).value_or(api_key{})).has(scope::admin));
}

TEST_CASE_METHOD(first_start, "Starts that race agree on one key") {
  std::atomic<int> makers = 0;
  std::vector<std::thread> starts(8);
  for (auto& start : starts)
    start = std::thread([&] { makers += ensure_admin_key(store, directory) ? 1 : 0; });
  for (auto& start : starts) start.join();
  CHECK(makers == 1);
  CHECK(keys().size() == 1);
  CHECK(store.find_key(secret()));
  CHECK(std::distance(std::filesystem::directory_iterator(directory), {}) == 1);
}

TEST_CASE_METHOD(first_start, "A file without its row is completed, however an editor saved it") {
  const std::string written = new_key_secret();
  std::ofstream(admin_key_path(directory)) << "\xef\xbb\xbf" << written << "\r\n";
  CHECK(ensure_admin_key(store, directory));
  CHECK(store.find_key(written));
}

TEST_CASE_METHOD(first_start, "A revoked administrator's key stays revoked after a restart") {
  ensure_admin_key(store, directory);
  store.revoke_key(keys().front().id);
  ensure_admin_key(store, directory);
  REQUIRE(keys().size() == 1);
  CHECK(keys().front().revoked_at);
}

TEST_CASE_METHOD(first_start, "A file with a guessable key is refused") {
  std::ofstream(admin_key_path(directory)) << "berth_admin\n";
  CHECK(outcome_of([&] { ensure_admin_key(store, directory); }).starts_with("invalid-request"));
  CHECK(keys().empty());
}

}  // namespace berth::access_tests
