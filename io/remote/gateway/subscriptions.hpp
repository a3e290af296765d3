#pragma once

#include <map>
#include <set>

#include "actors/node.hpp"
#include "io/remote/gateway/change_counts.hpp"
#include "io/remote/gateway/relay.hpp"
#include "io/remote/gateway/shared_limit.hpp"

namespace berth::remote {

/// Tells subscribers when an upload changes state. It reads the upload's history, so it misses no
/// state, even one that another node recorded. It reads when this node has changed the upload, and
/// otherwise after a pause that grows while the upload stays as it is.
class subscriptions {
 public:
  using sender = std::function<void(const caf::actor&, caf::message)>;

  subscriptions(const node& server, relay& actors, const change_counts& changes, sender send)
      : server_(server), actors_(actors), changes_(changes), send_(std::move(send)) {}

  /// Starts a subscription, and sends the states that the upload has been in so far.
  void add(const caf::actor& subscriber, const std::string& key, const upload& row,
           shared_limit::slot slot);
  /// Reads the uploads that are due.
  void poll();
  void drop_held_by(const caf::actor_addr& subscriber);

 private:
  using name = std::pair<caf::actor, upload_id>;
  using clock = std::chrono::steady_clock;

  static constexpr duration shortest_pause{250};
  static constexpr duration longest_pause = std::chrono::seconds{10};

  struct entry {
    std::string key;
    std::set<upload_state> told;
    shared_limit::slot slot;
    bool asking = false;
    /// The upload's count of changes before the last read, and what that read found.
    std::uint32_t changes = 0;
    std::pair<upload_state, std::uint64_t> state_and_offset;
    duration pause = shortest_pause;
    /// A new subscription is due at once, since its upload may have changed while it was opened.
    clock::time_point due_at;
  };

  void on_row(const name& which, const result<snapshot>& row);
  void send_new_states(const name& which, entry& following, const upload& row);

  const node& server_;
  relay& actors_;
  const change_counts& changes_;
  sender send_;
  std::map<name, entry> followed_;
};

}  // namespace berth::remote
