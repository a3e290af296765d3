#include "persistence/content/filesystem/write_back.hpp"

#include "base/write_priority.hpp"
#include "tests/support/catch.hpp"

namespace berth {
namespace {

struct sync_counter final : open_file {
  void write(std::uint64_t, std::span<const bytes>) override {}
  std::size_t read(std::uint64_t, std::span<char>) override { return 0; }
  void truncate(std::uint64_t) override {}
  file_status status() override { return {}; }
  void sync() override { ++syncs; }

  int syncs = 0;
};

int syncs_while_growing_to(std::uint64_t mebibytes) {
  sync_counter file;
  on_disk::write_back pacer;
  for (std::uint64_t length = 1; length <= mebibytes; ++length) pacer.pace(file, length << 20);
  return file.syncs;
}

}  // namespace

TEST_CASE("C14: a large file is synced every 8 MiB, but only after a much smaller upload came by") {
  CHECK(syncs_while_growing_to(64) == 0);
  {
    const write_priority::claim small(std::uint64_t{100} << 10);
  }
  CHECK(syncs_while_growing_to(64) == 8);
}

}  // namespace berth
