#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "corpus.hpp"
#include "meter.hpp"

namespace berth::bench {

/// Each runs the workload, then reads uploads back, and gives how many. Any fault throws.
std::size_t run_over_http(const workload& work, const corpus& files, meter& gauge);
std::size_t run_over_actors(const workload& work, const corpus& files, meter& gauge);

/// Writes one file of `size` bytes durably in `directory`, and hashes as many on one core.
nlohmann::json measure_limits(const std::filesystem::path& directory, std::uint64_t size);

}  // namespace berth::bench
