#include "tests/simulation/journal.hpp"

#include <ostream>

namespace berth::testing {

void journal::expect(bool holds, std::string_view rule, const upload_id& id) {
  if (holds || has_failed()) return;
  report.violation = rule;
  trace("VIOLATION {} {}", rule, id.text());
}

void journal::introduce(const upload_id& id) {
  if (is_tracing()) short_names_.emplace(id.text(), fmt::format("u{}", short_names_.size() + 1));
}

void journal::write(std::string line) {
  for (const auto& [id, name] : short_names_)
    for (std::size_t at = line.find(id); at != std::string::npos; at = line.find(id))
      line.replace(at, id.size(), name);
  *trace_ << fmt::format("{:7} {}", (clock_.now() - start_).count(), line) << '\n' << std::flush;
}

}  // namespace berth::testing
