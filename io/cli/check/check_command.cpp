#include <iostream>
#include <nlohmann/json.hpp>

#include "base/encoding.hpp"
#include "io/cli/check/audit.hpp"
#include "io/cli/command.hpp"

namespace berth::cli {
namespace {

/// The JSON document counts all findings, but lists at most this many.
constexpr std::size_t max_listed_findings = 10'000;

int run_check(settings chosen, bool deep, bool as_json) {
  // The check of usage sums all rows in one query, which may take longer than the usual timeout.
  chosen.database_timeout = std::max<duration>(chosen.database_timeout, std::chrono::minutes{10});
  const server::stores data(chosen, sql::opening::read_only);
  std::uint64_t findings = 0;
  nlohmann::ordered_json listed = nlohmann::ordered_json::array();
  const auto report = [&](const finding& found) {
    ++findings;
    const std::string subject = printable(found.subject);
    const std::string detail = printable(found.detail);
    if (!as_json)
      std::cout << found.kind << ' ' << subject << ": " << detail << '\n' << std::flush;
    else if (findings <= max_listed_findings)
      listed.push_back({{"kind", found.kind}, {"subject", subject}, {"detail", detail}});
  };
  const audit_totals totals =
      audit(data, {.deep = deep, .stray_grace = 2 * chosen.reconcile_interval}, report);

  if (as_json) {
    const nlohmann::ordered_json document{{"uploads", totals.uploads},
                                          {"hashed_bytes", totals.hashed_bytes},
                                          {"awaiting_removal", totals.awaiting_removal},
                                          {"finding_count", findings},
                                          {"findings", listed}};
    std::cout << document.dump(2) << '\n';
  } else {
    std::cout << "Uploads: " << totals.uploads << '\n';
    if (deep) std::cout << "Bytes hashed: " << totals.hashed_bytes << '\n';
    if (totals.awaiting_removal > 0)
      std::cout << "Staged names that the server has yet to remove: " << totals.awaiting_removal
                << '\n';
    std::cout << "Findings: " << findings << '\n';
  }
  if (findings > 0 && data.content->has_journal_files())
    std::cerr << "If no server has started since a crash, start one and check again, before you "
                 "act on a finding. A start restores small files from the journal.\n";
  return findings == 0 ? exit_ok : exit_failed;
}

void define_check(command& check) {
  auto& deep = check.keep<bool>();
  auto& as_json = check.keep<bool>();
  check.flag("--deep", deep, "Also hash all published content again");
  check.flag("--json", as_json, "Print one JSON document");
  const settings& chosen = check.store_options();
  check.on_run([&] { return run_check(chosen, deep, as_json); });
}

const registration check_command{
    "check", "Compare the database with the storage, and change nothing", define_check};

}  // namespace
}  // namespace berth::cli
