#include "config/resources.hpp"

#include <unistd.h>

#include <fstream>
#include <map>

#include "tests/support/catch.hpp"

namespace berth::config {
namespace {

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;
constexpr resources unlimited;

/// The limits of a process that is in `groups`, on a machine with these files in /sys/fs/cgroup.
resources limits_of(const std::string& groups, const std::map<std::string, std::string>& files) {
  const std::filesystem::path root =
      std::filesystem::temp_directory_path() / ("berth-cgroup-" + std::to_string(::getpid()));
  const auto write = [](const std::filesystem::path& file, const std::string& text) {
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text << '\n';
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write(root / "sys/fs/cgroup" / name, text);
  const resources found = cgroup_limits(root);
  std::filesystem::remove_all(root);
  return found;
}

TEST_CASE("in version 2, the tightest limit of a group and its ancestors counts") {
  const resources found = limits_of("0::/pods/berth", {{"pods/cpu.max", "250000 100000"},
                                                       {"pods/memory.max", "1073741824"},
                                                       {"pods/berth/cpu.max", "max 100000"},
                                                       {"pods/berth/memory.max", "max"},
                                                       {"pods/berth/memory.high", "268435456"},
                                                       {"other/memory.max", "4096"}});
  CHECK(found.cores == 3);
  CHECK(found.memory_bytes == 256 * mebibyte);
}

TEST_CASE("in version 1, a container finds its limits at the top of each mount") {
  const resources found =
      limits_of("5:pids:/docker/1f\n4:cpu,cpuacct:/docker/1f\n3:memory:/docker/1f",
                {{"cpu/cpu.cfs_quota_us", "50000"},
                 {"cpu/cpu.cfs_period_us", "100000"},
                 {"memory/memory.limit_in_bytes", "67108864"}});
  CHECK(found.cores == 1);
  CHECK(found.memory_bytes == 64 * mebibyte);
}

TEST_CASE("a limit that is absent, unset or unreadable limits nothing") {
  for (const resources& found :
       {limits_of("", {}), limits_of("0::/", {{"cpu.max", "100000 0"}, {"memory.max", "lots"}}),
        limits_of("1:cpu:/",
                  {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}})}) {
    CHECK(found.cores == unlimited.cores);
    CHECK(found.memory_bytes == unlimited.memory_bytes);
  }
}

TEST_CASE("threads and buffers follow the limits, unless they are set") {
  const resources small{.cores = 1, .memory_bytes = 128 * mebibyte};
  const resources medium{.cores = 6, .memory_bytes = 512 * mebibyte};
  settings chosen;
  CHECK(loop_count(chosen, small) == 1);
  CHECK(loop_count(chosen, medium) == 3);
  CHECK(loop_count(chosen, unlimited) == 8);
  CHECK(buffer_bytes(chosen, small) == 16 * mebibyte);
  CHECK(buffer_bytes(chosen, unlimited) == 128 * mebibyte);
  CHECK(s3_buffer_bytes(chosen, small) == 32 * mebibyte);
  CHECK(s3_buffer_bytes(chosen, medium) == 64 * mebibyte);

  chosen.threads = 5;
  chosen.buffer_memory = chosen.s3_buffer_memory = 300 * mebibyte;
  CHECK(loop_count(chosen, small) == 5);
  CHECK(buffer_bytes(chosen, small) == 300 * mebibyte);
  CHECK(s3_buffer_bytes(chosen, small) == 300 * mebibyte);
}

}  // namespace
}  // namespace berth::config
