#pragma once

#include <algorithm>
#include <chrono>
#include <deque>
#include <mutex>
#include <optional>
#include <string>

namespace berth::http {

/// The idempotency keys that the server gave to creations whose clients were told to ask again.
/// A retry takes its key back, and so finds its upload. Any thread may call.
class unanswered_creations {
 public:
  using clock = std::chrono::steady_clock;

  /// `request` tells the client, and what it asked for, from all others.
  void keep(std::string request, std::string key, clock::time_point until) {
    const std::scoped_lock lock(mutex_);
    if (entries_.size() == max_entries) entries_.pop_front();
    entries_.push_back({std::move(request), std::move(key), until});
  }

  std::optional<std::string> take(const std::string& request) {
    const std::scoped_lock lock(mutex_);
    while (!entries_.empty() && entries_.front().until <= clock::now()) entries_.pop_front();
    const auto found = std::ranges::find(entries_, request, &entry::request);
    if (found == entries_.end()) return std::nullopt;
    std::string key = std::move(found->key);
    entries_.erase(found);
    return key;
  }

 private:
  static constexpr std::size_t max_entries = 4096;

  struct entry {
    std::string request;
    std::string key;
    clock::time_point until;
  };

  std::mutex mutex_;
  std::deque<entry> entries_;
};

}  // namespace berth::http
