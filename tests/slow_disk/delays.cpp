#include "delays.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace slow_disk {

void delays::set(const std::string& kind, std::chrono::milliseconds time,
                 std::vector<std::string> names) {
  const std::lock_guard lock(mutex_);
  rule& chosen = rule_for(kind);
  chosen.time = time;
  chosen.names = std::move(names);
  ++chosen.version;
  changed_.notify_all();
}

void delays::clear() {
  for (const auto& entry : rules_) set(entry.first, {}, {});
}

std::uint64_t delays::count(const std::string& kind) {
  const std::lock_guard lock(mutex_);
  return rule_for(kind).count;
}

void delays::sleep(const std::string& kind, std::string_view path) {
  std::unique_lock lock(mutex_);
  rule& chosen = rule_for(kind);
  const auto is_in_path = [path](const std::string& name) { return path.contains(name); };
  const bool is_covered = chosen.names.empty() || std::ranges::any_of(chosen.names, is_in_path);
  if (chosen.time.count() == 0 || !is_covered) return;
  ++chosen.count;
  const std::uint64_t version = chosen.version;
  changed_.wait_for(lock, chosen.time, [&] { return chosen.version != version; });
}

delays::rule& delays::rule_for(const std::string& kind) {
  const auto found = rules_.find(kind);
  if (found == rules_.end()) throw std::invalid_argument(kind + " is no kind of call");
  return found->second;
}

}  // namespace slow_disk
