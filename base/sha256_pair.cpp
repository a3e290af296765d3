#include "base/sha256_pair.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <bit>

namespace berth {
namespace {

/// FIPS 180-4, section 4.2.2.
alignas(16) constexpr std::array<std::uint32_t, 64> round_constants{
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

/// Packs four words into one register, with `d` in the lowest place.
__m128i pack(std::uint32_t a, std::uint32_t b, std::uint32_t c, std::uint32_t d) {
  return std::bit_cast<__m128i>(std::array{d, c, b, a});
}

/// One message's words, in the order that the instructions want.
class message_registers {
 public:
  explicit message_registers(std::span<const std::uint32_t, 8> h)
      : abef_(pack(h[0], h[1], h[4], h[5])), cdgh_(pack(h[2], h[3], h[6], h[7])) {}

  void store(std::span<std::uint32_t, 8> h) const {
    const auto [f, e, b, a] = std::bit_cast<std::array<std::uint32_t, 4>>(abef_);
    const auto [last, g, d, c] = std::bit_cast<std::array<std::uint32_t, 4>>(cdgh_);
    std::ranges::copy(std::array{a, b, c, d, e, f, g, last}, h.begin());
  }

  /// Rounds `4 * step` to `4 * step + 3` of a block.
  [[gnu::target("sha,ssse3")]] void run_rounds(const char* block, std::size_t step) {
    const __m128i words = step < 4 ? load_big_endian(block + (16 * step)) : schedule(step);
    recent_[step % 4] = words;
    const __m128i input = _mm_add_epi32(
        words, _mm_load_si128(reinterpret_cast<const __m128i*>(&round_constants[4 * step])));
    cdgh_ = _mm_sha256rnds2_epu32(cdgh_, abef_, input);
    abef_ = _mm_sha256rnds2_epu32(abef_, cdgh_, _mm_unpackhi_epi64(input, input));
  }

  void end_block(const message_registers& before) {
    abef_ = _mm_add_epi32(abef_, before.abef_);
    cdgh_ = _mm_add_epi32(cdgh_, before.cdgh_);
  }

 private:
  [[gnu::target("sha,ssse3")]] static __m128i load_big_endian(const char* words) {
    return _mm_shuffle_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(words)),
                            pack(0x0c0d0e0f, 0x08090a0b, 0x04050607, 0x00010203));
  }

  [[gnu::target("sha,ssse3")]] __m128i schedule(std::size_t step) const {
    const auto back = [&](std::size_t steps) { return recent_[(step - steps) % 4]; };
    const __m128i partial =
        _mm_add_epi32(_mm_sha256msg1_epu32(back(4), back(3)), _mm_alignr_epi8(back(1), back(2), 4));
    return _mm_sha256msg2_epu32(partial, back(1));
  }

  __m128i abef_;
  __m128i cdgh_;
  /// The last sixteen words of the message schedule.
  __m128i recent_[4]{};
};

[[gnu::target("sha,ssse3"), gnu::flatten]] void interleave(sha256_input first, sha256_input second,
                                                           std::size_t count) {
  message_registers one(first.state);
  message_registers other(second.state);
  for (std::size_t offset = 0; offset < 64 * count; offset += 64) {
    const message_registers one_before = one;
    const message_registers other_before = other;
#pragma GCC unroll 16
    for (std::size_t step = 0; step < 16; ++step) {
      one.run_rounds(&first.content[offset], step);
      other.run_rounds(&second.content[offset], step);
    }
    one.end_block(one_before);
    other.end_block(other_before);
  }
  one.store(first.state);
  other.store(second.state);
}

}  // namespace

bool can_hash_pairs() {
  return __builtin_cpu_supports("sha");
}

void hash_block_pairs(sha256_input first, sha256_input second, std::size_t count) {
  interleave(first, second, count);
}

}  // namespace berth

#else

#include <exception>

bool berth::can_hash_pairs() {
  return false;
}

void berth::hash_block_pairs(sha256_input, sha256_input, std::size_t) {
  std::terminate();
}

#endif
