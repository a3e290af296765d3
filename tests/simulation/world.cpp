#include "tests/simulation/world.hpp"

#include <iterator>

namespace berth::testing {

simulated_node* world::any_node() {
  const std::size_t first = random.below(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i)
    if (simulated_node* node = nodes[(first + i) % nodes.size()]; node->is_serving()) return node;
  return nullptr;
}

modelled_upload* world::any_upload() {
  auto& uploads = reference.uploads();
  if (uploads.empty()) return nullptr;
  const auto index = static_cast<std::ptrdiff_t>(random.below(uploads.size()));
  return &std::next(uploads.begin(), index)->second;
}

bool world::step(duration longest) {
  constexpr std::uint64_t step_limit = 500'000;
  log.expect(++log.report.steps < step_limit, "C12: the actors never come to rest");
  if (cluster.database.has_late_commit() && random.one_in(64)) cluster.database.land_late_commit();
  if (cluster.scheduler.step()) return true;
  cluster.scheduler.advance_to_timer(longest);
  return false;
}

}  // namespace berth::testing
