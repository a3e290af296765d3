#include "base/paired_hasher.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/sha256_pair.hpp"

namespace berth {
namespace {

/// For less, the sleep and the waking cost more than they save.
constexpr std::size_t least_shared_bytes = std::size_t{128} << 10;
/// A thread that hashes alone looks for a passenger after so many bytes.
constexpr std::size_t stride_bytes = std::size_t{16} << 10;
/// So often, a thread lets others run that may be about to hash. On an idle core that costs
/// nothing.
constexpr int passenger_yields = 3;

/// One call, on its caller's stack.
struct hash_job {
  hash_job(running_digest& updated, std::span<const std::string_view> pieces)
      : digest(updated), later(pieces) {
    for (const std::string_view each : pieces) bytes_left += each.size();
  }

  bool is_finished() const { return bytes_left == 0; }

  /// Not empty, unless it is finished.
  std::string_view next() {
    for (; piece.empty() && !later.empty(); later = later.subspan(1)) piece = later.front();
    return piece;
  }

  void advance(std::size_t size) {
    piece.remove_prefix(size);
    bytes_left -= size;
  }

  void hash_stride() {
    const std::string_view stride = next().substr(0, stride_bytes);
    digest.update(stride);
    advance(stride.size());
  }

  /// Until one of the two is finished.
  void hash_beside(hash_job& other) {
    while (!is_finished() && !other.is_finished()) {
      const std::size_t size = std::min(next().size(), other.next().size());
      digest.update_beside(next().substr(0, size), other.digest, other.next().substr(0, size));
      advance(size);
      other.advance(size);
    }
  }

  running_digest& digest;
  std::span<const std::string_view> later;
  std::string_view piece;
  std::size_t bytes_left = 0;
  std::atomic<hash_job*> passenger = nullptr;
  bool is_carried = false;
  std::condition_variable set_down;
};

class tandem {
 public:
  void ride(hash_job& own) {
    for (std::unique_lock lock(mutex_); !own.is_finished();) {
      if (hash_job* driver = std::exchange(alone_, nullptr)) {
        own.is_carried = true;
        driver->passenger = &own;
        own.set_down.wait(lock, [&] { return !own.is_carried; });
      } else {
        drive(own, lock);
      }
    }
  }

 private:
  /// Hashes until `own` or its passenger is finished.
  void drive(hash_job& own, std::unique_lock<std::mutex>& lock) {
    alone_ = &own;
    const bool has_company = std::exchange(last_driven_, &own.digest) != &own.digest;
    lock.unlock();
    for (int i = 0; has_company && i < passenger_yields && own.passenger == nullptr; ++i)
      std::this_thread::yield();
    while (!own.is_finished() && own.passenger == nullptr) own.hash_stride();
    lock.lock();
    hash_job* other = own.passenger.exchange(nullptr);
    if (other == nullptr) {
      alone_ = nullptr;
      return;
    }
    lock.unlock();
    own.hash_beside(*other);
    lock.lock();
    other->is_carried = false;
    other->set_down.notify_one();
  }

  std::mutex mutex_;
  /// The one that hashes with no passenger, if any does.
  hash_job* alone_ = nullptr;
  /// Only compared.
  const running_digest* last_driven_ = nullptr;
};

void finish(hash_job& own) {
  static tandem of_process;
  if (own.bytes_left >= least_shared_bytes && can_hash_pairs()) of_process.ride(own);
  while (!own.is_finished()) own.hash_stride();
}

}  // namespace

void update_paired(running_digest& digest, std::span<const std::string_view> pieces) {
  hash_job own(digest, pieces);
  finish(own);
}

void update_paired(running_digest& digest, std::span<const std::string_view> pieces,
                   running_digest& other, std::span<const std::string_view> other_pieces) {
  hash_job first(digest, pieces);
  hash_job second(other, other_pieces);
  first.hash_beside(second);
  finish(first);
  finish(second);
}

}  // namespace berth
