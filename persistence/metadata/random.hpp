#pragma once

#include <openssl/rand.h>

#include <string>

#include "messages/encoding.hpp"
#include "messages/error.hpp"

namespace berth {

/// So many unguessable bytes, in hex.
inline std::string random_hex(int size_bytes) {
  std::string raw(size_bytes, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(raw.data()), size_bytes) != 1)
    fail(errc::unavailable, "The system has no randomness to give.");
  return to_hex(raw);
}

}  // namespace berth
