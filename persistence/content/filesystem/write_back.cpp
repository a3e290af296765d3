#include "persistence/content/filesystem/write_back.hpp"

#include <utility>

#include "base/write_priority.hpp"

namespace berth::on_disk {
namespace {

/// `pace` has the kernel write a growing file to the disk only up to a multiple of this size, so
/// that no page is written while it is still being filled.
constexpr std::uint64_t step_bytes = std::uint64_t{2} << 20;
constexpr std::uint64_t in_flight_bytes = 8 * step_bytes;
/// Any sync empties the disk's own cache. While small uploads come by, a large one syncs after so
/// many bytes, so that they do not find much there.
constexpr std::uint64_t unsynced_bytes = 4 * step_bytes;
constexpr std::uint64_t cached_bytes = std::uint64_t{256} << 10;
/// Writes grow to this size only if their bytes arrive faster than berth stores them. A writer that
/// waits for its network leaves the disk idle anyway, and so does not give way to small uploads.
constexpr std::uint64_t backlog_bytes = std::uint64_t{1} << 20;

}  // namespace

void write_back::pace(open_file& file, std::uint64_t length) {
  if (length - std::exchange(paced_, length) >= backlog_bytes)
    write_priority::of_process().give_way(length);
  const std::uint64_t full = length - (length % step_bytes);
  if (full <= started_) return;
  start_rest(file, full);
  if (full >= synced_ + unsynced_bytes &&
      write_priority::of_process().expects_claims(length, write_priority::clock::now())) {
    file.sync();
    synced_ = full;
  }
  if (full <= evicted_ + in_flight_bytes) return;
  const std::uint64_t size = full - in_flight_bytes - evicted_;
  file.await_write_back(evicted_, size);
  file.evict(evicted_, size);
  evicted_ += size;
}

void write_back::start_rest(open_file& file, std::uint64_t length) {
  if (length > started_) file.start_write_back(started_, length - started_);
  started_ = length;
}

void write_back::evict_rest(open_file& file) {
  if (started_ < evicted_ + cached_bytes) return;
  file.evict(evicted_, started_ - evicted_);
  evicted_ = started_;
}

}  // namespace berth::on_disk
