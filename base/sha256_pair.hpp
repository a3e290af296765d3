#pragma once

// SHA-256's block function for two messages at once, which OpenSSL does not offer. Each round waits
// for the one before it, so one message leaves half of a core's SHA unit idle.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace berth {

struct sha256_input {
  /// The chaining words, A to H.
  std::span<std::uint32_t, 8> state;
  std::string_view content;
};

/// Whether this processor has x86's SHA instructions.
bool can_hash_pairs();

/// Hashes the first `count` blocks of 64 bytes of each input. `can_hash_pairs` must be true.
void hash_block_pairs(sha256_input first, sha256_input second, std::size_t count);

}  // namespace berth
