#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "actors/ports.hpp"
#include "messages/lifecycle.hpp"
#include "persistence/metadata/metadata_store.hpp"

namespace berth {

struct policy {
  lifetimes times;
  std::uint64_t max_size = std::uint64_t{1} << 40;
  std::size_t max_metadata_bytes = 8192;
  std::size_t max_parts = 1000;
  /// The most creations a second, and in one burst, for each tenant on this node. Zero is no limit.
  std::uint32_t creation_rate = 0;
  std::uint32_t anonymous_creation_rate = 0;
  /// A long request commits after so many bytes, or so much time.
  std::uint64_t checkpoint_bytes = std::uint64_t{1} << 30;
  duration checkpoint_interval = std::chrono::seconds{5};
  /// How long a request waits for a verdict.
  duration verdict_wait = std::chrono::seconds{25};
  /// How often the supervisor sends a `tick`.
  duration tick = std::chrono::milliseconds{500};
  /// A session without a writer leaves memory after this.
  duration session_idle = std::chrono::seconds{5};
  /// How often the storage's journal is trimmed while it has records.
  duration trim_interval = std::chrono::seconds{1};
  duration reconcile_interval = std::chrono::minutes{10};
  std::size_t max_sessions = 100'000;
  std::size_t check_concurrency = 4;
  /// How many large writes and hashes run at once, and how many assemblies beside them.
  std::size_t transfer_concurrency = 16;
  /// Whether this is the only node on its stores. It can then take over at once the leases from
  /// before its start, and knows that no other process issues tokens.
  bool single_node = false;
};

/// All that one node's actors are given. It outlives them and their blocking work.
struct environment {
  policy limits;
  metadata_store& metadata;
  content_store& content;
  executor& blocking;
  authenticator& credentials;
  observer& watcher;
  /// This node's wall clock, which may step. Leases, claims and expiry go by the database's.
  std::function<timestamp()> now;
  /// The monotonic clock that every timer of this node uses.
  std::function<instant()> steady_now = steady_time;
  /// Returns the given number of unguessable bytes. Called from any thread.
  std::function<std::string(std::size_t)> random;
  std::vector<std::shared_ptr<check>> checks;
  /// Null without hooks.
  gatekeeper* hooks = nullptr;
  /// Without a listener, events stay in the outbox.
  const outbox* events = nullptr;
  event_sink* listener = nullptr;
};

}  // namespace berth
