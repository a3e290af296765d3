#include "config/resources.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <thread>

#include "config/values.hpp"

namespace berth::config {
namespace {

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;

/// The two numbers that a file begins with. Zero stands for `max`, `-1` and whatever is missing.
std::array<std::uint64_t, 2> numbers_in(const std::filesystem::path& file) {
  std::int64_t first = 0;
  std::int64_t second = 0;
  std::ifstream(file) >> first >> second;
  return {static_cast<std::uint64_t>(std::max<std::int64_t>(first, 0)),
          static_cast<std::uint64_t>(std::max<std::int64_t>(second, 0))};
}

void tighten(std::uint64_t& limit, std::uint64_t found) {
  if (found > 0) limit = std::min(limit, found);
}

void apply_group(resources& limits, const std::filesystem::path& group) {
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"})
    tighten(limits.memory_bytes, numbers_in(group / name)[0]);
  const std::array version_1{numbers_in(group / "cpu.cfs_quota_us")[0],
                             numbers_in(group / "cpu.cfs_period_us")[0]};
  for (const auto& [quota, period] : {numbers_in(group / "cpu.max"), version_1})
    if (period > 0) tighten(limits.cores, (quota + period - 1) / period);
}

/// A container may see its own group at the top of the mount, and nothing under its full path.
void apply_ancestors(resources& limits, std::filesystem::path group, const std::string& path) {
  apply_group(limits, group);
  for (const auto& name : std::filesystem::path(path).relative_path())
    apply_group(limits, group /= name);
}

std::uint64_t memory_share(const resources& has, std::uint64_t least) {
  return std::clamp(has.memory_bytes / 8 / mebibyte * mebibyte, least, 128 * mebibyte);
}

}  // namespace

resources cgroup_limits(const std::filesystem::path& root) {
  resources limits;
  const std::filesystem::path mounts = root / "sys/fs/cgroup";
  // A line is like `4:cpu,cpuacct:/docker/1f2e`. Version 2 names no controllers.
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    if (controllers.empty()) apply_ancestors(limits, mounts, path);
    for (const std::string& controller : parse_list(controllers))
      if (controller == "cpu" || controller == "memory")
        apply_ancestors(limits, mounts / controller, path);
  }
  return limits;
}

const resources& available_resources() {
  static const resources found = [] {
    resources limits = cgroup_limits("/");
    tighten(limits.cores, std::max(std::thread::hardware_concurrency(), 1U));
    // The kernel keeps the affinity within the group's cpuset.
    if (cpu_set_t allowed; ::sched_getaffinity(0, sizeof allowed, &allowed) == 0)
      tighten(limits.cores, CPU_COUNT(&allowed));
    tighten(limits.memory_bytes, ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
    return limits;
  }();
  return found;
}

std::uint64_t loop_count(const settings& chosen, const resources& has) {
  // Half the cores run the loops, and the others hash and write.
  return chosen.threads > 0 ? chosen.threads : std::clamp<std::uint64_t>(has.cores / 2, 1, 8);
}

std::uint64_t buffer_bytes(const settings& chosen, const resources& has) {
  return chosen.buffer_memory.value_or(memory_share(has, mebibyte));
}

std::uint64_t s3_buffer_bytes(const settings& chosen, const resources& has) {
  return chosen.s3_buffer_memory.value_or(memory_share(has, 32 * mebibyte));
}

}  // namespace berth::config
