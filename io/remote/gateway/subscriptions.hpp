#pragma once

#include <map>
#include <set>

#include "actors/node.hpp"
#include "io/remote/gateway/relay.hpp"

namespace berth::remote {

/// Tells subscribers when an upload changes state. It reads the upload's history, so it misses no
/// state, even one that another node recorded.
class subscriptions {
 public:
  using sender = std::function<void(const caf::actor&, caf::message)>;

  subscriptions(const node& server, relay& actors, sender send)
      : server_(server), actors_(actors), send_(std::move(send)) {}

  std::size_t size() const { return followed_.size(); }

  /// Starts a subscription, and sends the states that the upload has been in so far.
  void add(const caf::actor& subscriber, const std::string& key, const upload& row);
  void poll();
  void drop_held_by(const caf::actor_addr& subscriber);

 private:
  using name = std::pair<caf::actor, upload_id>;

  struct entry {
    std::string key;
    std::set<upload_state> told;
    bool asking = false;
  };

  void on_row(const name& which, const result<snapshot>& row);
  void send_new_states(const name& which, entry& following, const upload& row);

  const node& server_;
  relay& actors_;
  sender send_;
  std::map<name, entry> followed_;
};

}  // namespace berth::remote
