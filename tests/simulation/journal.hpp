#pragma once

#include <fmt/core.h>

#include <array>
#include <iosfwd>
#include <map>
#include <string>

#include "actors/ports.hpp"
#include "tests/support/seeded_scheduler.hpp"

namespace berth::testing {

/// What a run leaves behind.
struct run_report {
  /// The first broken rule, or empty.
  std::string violation;
  std::array<std::uint64_t, probe_count> probes{};
  std::uint64_t steps = 0;
  std::uint64_t commits = 0;
};

/// Keeps a run's report, and writes its trace if one is wanted.
class journal {
 public:
  journal(const seeded_scheduler& clock, std::ostream* trace)
      : clock_(clock), start_(clock.now()), trace_(trace) {}

  bool is_tracing() const { return trace_ != nullptr; }

  template <class... Values>
  void trace(fmt::format_string<Values...> format, Values&&... values) {
    if (is_tracing()) write(fmt::vformat(format, fmt::make_format_args(values...)));
  }

  /// Records a violation unless `holds`. The run stops after the current step.
  void expect(bool holds, std::string_view rule, const upload_id& id = {});
  bool has_failed() const { return !report.violation.empty(); }

  /// Uploads go by `u1`, `u2` and so on in the trace.
  void introduce(const upload_id& id);

  run_report report;

 private:
  void write(std::string line);

  const seeded_scheduler& clock_;
  timestamp start_;
  std::ostream* trace_;
  std::map<std::string, std::string> short_names_;
};

}  // namespace berth::testing
