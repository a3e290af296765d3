#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

/// Each program defines this: it parses the input, and states what must hold of the result.
void fuzz_one(std::string_view input);

inline void must(bool holds) {
  if (!holds) std::abort();
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each program has one source file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz_one({reinterpret_cast<const char*>(data), size});
  return 0;
}
