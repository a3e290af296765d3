#pragma once

#include <cstdint>
#include <iosfwd>

#include "tests/simulation/journal.hpp"

namespace berth::testing {

/// Simulates a time with faults, then one without. The seed decides everything.
run_report run_seed(std::uint64_t seed, std::ostream* trace = nullptr);

}  // namespace berth::testing
