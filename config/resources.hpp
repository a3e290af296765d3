#pragma once

// What the machine or the container allows this process, and the defaults that follow from it.

#include <cstdint>
#include <filesystem>
#include <limits>

#include "config/settings.hpp"

namespace berth::config {

struct resources {
  std::uint64_t cores = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t memory_bytes = std::numeric_limits<std::uint64_t>::max();
};

/// The tightest limits of the process's control groups and their ancestors, in version 1 or 2. A
/// part of a core counts as a core. `root` has the directories `proc` and `sys`.
resources cgroup_limits(const std::filesystem::path& root);

/// Those limits, within the machine's memory and the cores that the process may run on.
const resources& available_resources();

/// Each gives its setting, or else a share of the resources.
std::uint64_t loop_count(const settings& chosen, const resources& has = available_resources());
std::uint64_t buffer_bytes(const settings& chosen, const resources& has = available_resources());
std::uint64_t s3_buffer_bytes(const settings& chosen, const resources& has = available_resources());

}  // namespace berth::config
