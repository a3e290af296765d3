#include <fmt/core.h>

#include <charconv>
#include <cstdio>
#include <iostream>
#include <map>
#include <span>
#include <sstream>

#include "tests/simulation/run.hpp"

namespace berth::testing {
namespace {

constexpr std::string_view usage_text = R"(Usage: simulate --seed N
       simulate --seeds COUNT [--from N] [--failures N] [--probes]

  --seed N       replay one run, and print its trace
  --seeds COUNT  run so many seeds, from --from (1)
  --failures N   stop after so many failed seeds (1)
  --probes       also fail unless every probe was reached
)";

using options = std::map<std::string_view, std::uint64_t>;

/// Empty if the arguments make no sense.
options parse_options(std::span<char*> arguments) {
  options parsed{{"--seed", 0}, {"--seeds", 0}, {"--from", 1}, {"--failures", 1}, {"--probes", 0}};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto found = parsed.find(arguments[i]);
    if (found == parsed.end()) return {};
    const std::string_view value = found->first == "--probes" ? "1"
                                   : ++i < arguments.size()   ? arguments[i]
                                                              : "";
    const auto [end, problem] = std::from_chars(value.begin(), value.end(), found->second);
    if (problem != std::errc{} || end != value.end()) return {};
  }
  return parsed;
}

bool replays_exactly(std::uint64_t seed, const run_report& first) {
  std::ostringstream once;
  std::ostringstream again;
  const bool same_length = run_seed(seed, &once).steps == first.steps;
  run_seed(seed, &again);
  return same_length && once.str() == again.str();
}

/// Prints in how many runs each probe was reached, and gives whether all were.
bool report_probes(const run_report& total) {
  bool all = true;
  for (std::size_t i = 0; i < probe_count; ++i) {
    fmt::print("{:9} {}\n", total.probes.at(i), name_of(static_cast<probe>(i)));
    all &= total.probes.at(i) > 0;
  }
  if (!all) fmt::print("A probe was never reached.\n");
  return all;
}

bool run_many(const options& chosen) {
  constexpr std::uint64_t replay_every = 100;
  const std::uint64_t first = chosen.at("--from");
  run_report total;
  std::uint64_t failures = 0;
  std::uint64_t seed = first;
  for (; seed < first + chosen.at("--seeds") && failures < chosen.at("--failures"); ++seed) {
    run_report report = run_seed(seed);
    if (report.violation.empty() && seed % replay_every == 0 && !replays_exactly(seed, report))
      report.violation = "the seed does not replay exactly";
    total.steps += report.steps;
    total.commits += report.commits;
    for (std::size_t i = 0; i < probe_count; ++i)
      total.probes.at(i) += report.probes.at(i) > 0 ? 1 : 0;
    if (report.violation.empty()) continue;
    ++failures;
    std::cout << fmt::format("seed {} fails: {}\n", seed, report.violation) << std::flush;
  }
  fmt::print("{} seeds, {} failed, {} steps, {} commits\n", seed - first, failures, total.steps,
             total.commits);
  return failures == 0 && (chosen.at("--probes") == 0 || report_probes(total));
}

int simulate(std::span<char*> arguments) {
  const options chosen = parse_options(arguments);
  if (chosen.empty() || (chosen.at("--seed") == 0) == (chosen.at("--seeds") == 0)) {
    std::cerr << usage_text;
    return 2;
  }
  if (chosen.at("--seeds") > 0) return run_many(chosen) ? 0 : 1;
  return run_seed(chosen.at("--seed"), &std::cout).violation.empty() ? 0 : 1;
}

}  // namespace
}  // namespace berth::testing

int main(int argc, char** argv) try {
  return berth::testing::simulate(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
} catch (const std::exception& thrown) {
  std::cerr << "simulate: " << thrown.what() << '\n';
  return 3;
}
