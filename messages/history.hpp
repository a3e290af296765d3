#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages/ids.hpp"

namespace berth {

struct history_entry {
  timestamp at{};
  /// A state that was entered, such as `READY`, or an event in lower case, such as `sealed`.
  std::string event;
  std::string detail;
};

/// What happened to an upload, oldest first. It is part of the row, so it commits with each change.
/// Past 16 KiB the oldest entries after the first are dropped.
class upload_history {
 public:
  upload_history() = default;
  explicit upload_history(std::string encoded) : encoded_(std::move(encoded)) {}

  void add(timestamp at, std::string_view event, std::string_view detail = {});
  std::vector<history_entry> entries() const;
  /// Returns one line for each entry: milliseconds, event and detail, separated by tabs.
  const std::string& encoded() const { return encoded_; }

  bool operator==(const upload_history&) const = default;

 private:
  std::string encoded_;
};

}  // namespace berth
