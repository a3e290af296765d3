#pragma once

#include <cstdint>
#include <string>

#include "messages/ids.hpp"

namespace berth::testing {

/// SplitMix64. Unlike the standard distributions, it gives the same choices with every library, so
/// a seed replays on any machine.
class seeded_random {
 public:
  explicit seeded_random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  std::uint64_t below(std::uint64_t limit) { return next() % limit; }
  /// The result may equal either bound.
  std::uint64_t between(std::uint64_t low, std::uint64_t high) {
    return low + below(high - low + 1);
  }
  /// Never true for zero.
  bool one_in(std::uint64_t odds) { return odds != 0 && below(odds) == 0; }
  duration up_to(duration longest) { return duration{between(0, longest.count())}; }

  template <class Items>
  auto& pick(Items& items) {
    return items[below(items.size())];
  }

  std::string bytes(std::size_t size) {
    std::string made(size, '\0');
    for (char& each : made) each = static_cast<char>(next());
    return made;
  }

 private:
  std::uint64_t state_;
};

}  // namespace berth::testing
