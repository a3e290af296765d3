#include "base/random.hpp"

#include <openssl/rand.h>

#include "base/error.hpp"

namespace berth {

std::string random_secret(std::size_t size) {
  std::string raw(size, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(raw.data()), static_cast<int>(size)) != 1)
    fail(errc::unavailable, "The system gives no random numbers.");
  return raw;
}

}  // namespace berth
