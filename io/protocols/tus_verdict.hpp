#pragma once

// How a stock tus client is kept waiting for a slow check, and learns of its verdict. Such a client
// retries only a few times, ignores `Retry-After`, and starts from zero after a failed HEAD.

#include <algorithm>
#include <deque>
#include <mutex>

#include "io/protocols/protocol.hpp"

namespace berth::protocols {

/// Where a client is told to resume. It is usually one byte before the end, so that the client
/// sends another PATCH, whose answer is the verifier's verdict.
struct resumption {
  snapshot row;
  std::uint64_t offset = 0;
  /// Empty if the client has only the length left to send again.
  std::optional<std::uint64_t> length;
};

/// Returns where to resume an upload that is being verified or was rejected. Otherwise nothing.
task<std::optional<resumption>> find_resumption(stream& current);

/// If the answer is the problem `verifying`, sends it and keeps its body open until the verdict.
/// The client's retry then finds the verdict, however long the checks took.
task<> hold_until_verdict(stream& current);

/// The idempotency keys that the server gave to creations whose clients were told to ask again.
/// A retry takes its key back, and so finds its upload. Any thread may call.
class unanswered_creations {
 public:
  /// `request` is a fingerprint of the client and of what it asked for.
  void keep(std::string request, std::string key, deadline until) {
    const std::scoped_lock lock(mutex_);
    if (entries_.size() == max_entries) entries_.pop_front();
    entries_.push_back({std::move(request), std::move(key), until});
  }

  std::optional<std::string> take(const std::string& request) {
    const std::scoped_lock lock(mutex_);
    while (!entries_.empty() && has_passed(entries_.front().until)) entries_.pop_front();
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
    deadline until;
  };

  std::mutex mutex_;
  std::deque<entry> entries_;
};

}  // namespace berth::protocols
