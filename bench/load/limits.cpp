#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/digest.hpp"
#include "runs.hpp"

namespace berth::bench {
namespace {

constexpr std::uint64_t block_bytes = 1 << 20;

std::int64_t checked_call(std::int64_t returned, const std::filesystem::path& path) {
  if (returned < 0) throw std::system_error(errno, std::generic_category(), path.string());
  return returned;
}

double seconds_to_write(const corpus& files, const sample& file, const std::filesystem::path& path,
                        bool write_back) {
  auto start = steady::now();
  int out = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (out < 0) throw std::system_error(errno, std::generic_category(), path);
  for (std::uint64_t offset = 0; offset < file.size;) {
    auto block = files.slice(file, offset, block_bytes);
    auto written = checked_call(write(out, block.data(), block.size()), path);
    if (write_back)
      sync_file_range(out, static_cast<off_t>(offset), written, SYNC_FILE_RANGE_WRITE);
    offset += static_cast<std::uint64_t>(written);
  }
  checked_call(fdatasync(out), path);
  auto seconds = seconds_since(start);
  std::filesystem::remove(path);
  close(out);
  return seconds;
}

/// The median time to overwrite one block and sync it, which changes no metadata.
double seconds_to_sync(const corpus& files, const std::filesystem::path& path) {
  auto block = files.slice({.size = 4096}, 0, 4096);
  int out = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (out < 0) throw std::system_error(errno, std::generic_category(), path);
  std::array<double, 51> times{};
  for (auto& seconds : times) {
    auto start = steady::now();
    checked_call(pwrite(out, block.data(), block.size(), 0), path);
    checked_call(fdatasync(out), path);
    seconds = seconds_since(start);
  }
  std::filesystem::remove(path);
  close(out);
  std::ranges::sort(times);
  return times[times.size() / 2];
}

double seconds_to_hash(const corpus& files, const sample& file) {
  auto start = steady::now();
  running_digest digest;
  for (std::uint64_t offset = 0; offset < file.size;) {
    auto block = files.slice(file, offset, block_bytes);
    digest.update(block);
    offset += block.size();
  }
  return seconds_since(start);
}

}  // namespace

nlohmann::json measure_limits(const std::filesystem::path& directory, std::uint64_t size) {
  corpus files({});
  sample file{.size = size};
  auto path = directory / ("limit-" + std::to_string(getpid()));
  auto mib = static_cast<double>(size) / (1 << 20);
  auto buffered = mib / seconds_to_write(files, file, path, false);
  auto early = mib / seconds_to_write(files, file, path, true);
  return {{"disk_buffered_mib_per_s", buffered},
          {"disk_write_back_mib_per_s", early},
          {"sync_ms", seconds_to_sync(files, path) * 1000},
          {"sha256_mib_per_s", mib / seconds_to_hash(files, file)}};
}

}  // namespace berth::bench
