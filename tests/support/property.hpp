#pragma once

#include <rapidcheck.h>

#include <cstdlib>
#include <string>
#include <string_view>

#include "tests/support/catch.hpp"

namespace berth::testing {

/// Checks a RapidCheck property on a fixed seed. `RC_PARAMS="seed=N max_success=N"` tries others.
template <class Property>
void check_property(Property property) {
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  const bool holds = rc::check(std::move(property));
  REQUIRE(holds);
}

/// Within a property: a text of one or more of these characters.
inline std::string text_of(std::string_view alphabet) {
  return *rc::gen::nonEmpty(
      rc::gen::container<std::string>(rc::gen::elementOf(std::string(alphabet))));
}

/// Within a property: any bytes, NUL included.
inline std::string any_bytes(std::size_t size) {
  return *rc::gen::container<std::string>(size, rc::gen::arbitrary<char>());
}

/// Within a property: a number from `least` to `most`.
inline std::size_t between(std::size_t least, std::size_t most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

/// Within a property: up to two spaces.
inline std::string any_blanks() {
  return std::string("  ").substr(between(0, 2));
}

}  // namespace berth::testing
