#pragma once

#include <boost/core/noncopyable.hpp>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>

namespace berth {

/// Makes large uploads pause their writes while a much smaller upload waits for the disk. A sync
/// waits for all that was written before it, whatever its I/O priority, so each sync of the small
/// upload would otherwise wait for several MiB of the large one. Any thread may call it.
class write_priority {
 public:
  using clock = std::chrono::steady_clock;

  /// A writer gives way once it has written so many times the other upload's length. So uploads of
  /// similar length never pause for each other, and no length is a threshold.
  static constexpr std::uint64_t length_ratio = 64;
  /// A writer pauses for so long at a time. A claim also outlasts its object by this time, which
  /// covers the gap before the upload's next step.
  static constexpr std::chrono::milliseconds step{1};
  /// Writers pause for at most half of the time, and for at most this long in a row.
  static constexpr std::chrono::milliseconds longest_pause{100};

  /// For so long after a claim, writers expect more like it.
  static constexpr std::chrono::seconds memory{10};

  /// Lives while an upload waits for the disk. With an unknown length it has no effect.
  class claim : boost::noncopyable {
   public:
    explicit claim(std::optional<std::uint64_t> length, write_priority& among = of_process());
    ~claim();

   private:
    write_priority& among_;
    std::multiset<std::uint64_t>::iterator place_;
  };

  static write_priority& of_process();

  /// Blocks for as long as a writer at this offset of its file has to give way.
  void give_way(std::uint64_t offset);
  /// The time at which that writer should ask again, or nothing if it may write now.
  std::optional<clock::time_point> pause_until(std::uint64_t offset, clock::time_point now);
  /// A writer that was to pause until `due` has woken. If it is late, that counts as a pause too.
  void note_wake_up(clock::time_point due, clock::time_point now);
  /// Whether that writer would have had to give way to a recent claim.
  bool expects_claims(std::uint64_t offset, clock::time_point now);

 private:
  /// The shortest of the lengths that were noted lately.
  class recent_minimum {
   public:
    void note(std::uint64_t length, clock::time_point now, clock::duration lifetime);
    std::uint64_t at(clock::time_point now) const { return now < until_ ? length_ : UINT64_MAX; }

   private:
    std::uint64_t length_ = 0;
    clock::time_point until_;
  };

  std::mutex mutex_;
  std::multiset<std::uint64_t> claimed_lengths_;
  recent_minimum just_ended_;
  recent_minimum remembered_;
  clock::time_point step_ends_at_;
  /// By this time, the writers will have run for as long as they have paused.
  clock::time_point even_at_;
  /// After the longest pause, the writers ignore all claims until this time.
  clock::time_point writers_turn_ends_at_;
};

}  // namespace berth
