#include "base/paired_hasher.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/sha256_pair.hpp"

namespace berth {
namespace {

/// For fewer bytes, putting a thread to sleep and waking it costs more than pairing saves.
constexpr std::size_t min_paired_bytes = std::size_t{128} << 10;
/// A thread that hashes alone looks for a partner after so many bytes.
constexpr std::size_t stride_bytes = std::size_t{16} << 10;
/// Before it hashes alone, a thread yields this many times, so that a partner gets the chance to
/// arrive. On an idle core that costs nothing.
constexpr int partner_yields = 3;

struct hash_job;
/// The job that `update_during` has left for the next `update_paired` of this thread.
thread_local hash_job* waiting_job = nullptr;

/// The bytes that one call has yet to hash. It lives on the caller's stack.
struct hash_job {
  hash_job(running_digest& updated, std::span<const std::string_view> pieces)
      : digest(updated), later(pieces) {
    for (const std::string_view each : pieces) bytes_left += each.size();
  }
  ~hash_job() {
    if (waiting_job == this) waiting_job = nullptr;
  }

  bool is_finished() const { return bytes_left == 0; }

  /// The next bytes to hash. They are empty only if the job is finished.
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

  /// Hashes both jobs together, until one of them is finished.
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
  std::atomic<hash_job*> partner = nullptr;
  bool is_handed_over = false;
  std::condition_variable handed_back;
};

/// Pairs up the jobs of different threads.
class job_matcher {
 public:
  void run(hash_job& own) {
    for (std::unique_lock lock(mutex_); !own.is_finished();) {
      if (hash_job* leader = std::exchange(unpaired_, nullptr)) {
        own.is_handed_over = true;
        leader->partner = &own;
        own.handed_back.wait(lock, [&] { return !own.is_handed_over; });
      } else {
        lead(own, lock);
      }
    }
  }

 private:
  /// Hashes until `own` or its partner is finished.
  void lead(hash_job& own, std::unique_lock<std::mutex>& lock) {
    unpaired_ = &own;
    const bool others_are_hashing = std::exchange(last_leader_, &own.digest) != &own.digest;
    lock.unlock();
    for (int i = 0; others_are_hashing && i < partner_yields && own.partner == nullptr; ++i)
      std::this_thread::yield();
    while (!own.is_finished() && own.partner == nullptr) own.hash_stride();
    lock.lock();
    hash_job* other = own.partner.exchange(nullptr);
    if (other == nullptr) {
      unpaired_ = nullptr;
      return;
    }
    lock.unlock();
    own.hash_beside(*other);
    lock.lock();
    other->is_handed_over = false;
    other->handed_back.notify_one();
  }

  std::mutex mutex_;
  /// The job that is being hashed with no partner, if there is one.
  hash_job* unpaired_ = nullptr;
  /// The last leading job's digest, to see if several take turns. It may dangle: only compare it.
  const running_digest* last_leader_ = nullptr;
};

void finish(hash_job& own) {
  static job_matcher matcher;
  if (own.bytes_left >= min_paired_bytes && can_hash_pairs()) matcher.run(own);
  while (!own.is_finished()) own.hash_stride();
}

}  // namespace

void update_paired(running_digest& digest, std::span<const std::string_view> pieces) {
  hash_job own(digest, pieces);
  if (hash_job* other = std::exchange(waiting_job, nullptr)) {
    own.hash_beside(*other);
    finish(*other);
  }
  finish(own);
}

void update_during(running_digest& digest, std::span<const std::string_view> pieces,
                   const std::function<void()>& work) {
  hash_job own(digest, pieces);
  waiting_job = &own;
  work();
  finish(own);
}

bool is_hash_waiting() {
  return waiting_job != nullptr;
}

}  // namespace berth
