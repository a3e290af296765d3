#include "messages/history.hpp"

#include <sstream>

#include "base/encoding.hpp"

namespace berth {

void upload_history::add(timestamp at, std::string_view event, std::string_view detail) {
  constexpr std::size_t limit_bytes = 16384;
  encoded_.append(std::to_string(at.time_since_epoch().count())).append("\t").append(event);
  encoded_.append("\t").append(printable(detail)).append("\n");
  if (encoded_.size() <= limit_bytes) return;
  const std::size_t first_end = encoded_.find('\n');
  const std::size_t cut_end = encoded_.find('\n', first_end + encoded_.size() - limit_bytes);
  encoded_.erase(first_end, cut_end - first_end);
}

std::vector<history_entry> upload_history::entries() const {
  std::vector<history_entry> all;
  std::istringstream lines(encoded_);
  for (std::int64_t at_ms = 0; (lines >> at_ms).ignore();) {
    history_entry& entry = all.emplace_back();
    entry.at = timestamp{duration{at_ms}};
    std::getline(lines, entry.event, '\t');
    std::getline(lines, entry.detail);
  }
  return all;
}

}  // namespace berth
