#include "io/remote/gateway/subscriptions.hpp"

#include <algorithm>

namespace berth::remote {

void subscriptions::add(const caf::actor& subscriber, const std::string& key, const upload& row,
                        shared_limit::slot slot) {
  name which{subscriber, row.id};
  send_new_states(which, followed_[which] = {.key = key, .slot = std::move(slot)}, row);
}

void subscriptions::poll() {
  const auto now = clock::now();
  for (auto& [which, following] : followed_) {
    const std::uint32_t changes = changes_.of(which.second);
    if (following.asking || (changes == following.changes && now < following.due_at)) continue;
    following.asking = true;
    following.changes = changes;
    actors_.ask(server_.admission(), inspect_upload{{following.key}, which.second},
                [this, asked = which](result<snapshot>& row) { on_row(asked, row); });
  }
}

void subscriptions::drop_held_by(const caf::actor_addr& subscriber) {
  std::erase_if(followed_, [&](const auto& one) { return one.first.first == subscriber; });
}

void subscriptions::on_row(const name& which, const result<snapshot>& row) {
  auto found = followed_.find(which);
  if (found == followed_.end()) return;
  entry& following = found->second;
  following.asking = false;
  const auto before = following.state_and_offset;
  if (row) following.state_and_offset = {row.value()->state, row.value()->offset};
  following.pause = following.state_and_offset == before
                        ? std::min(2 * following.pause, longest_pause)
                        : shortest_pause;
  following.due_at = clock::now() + following.pause;
  if (row) return send_new_states(which, following, *row.value());
  auto reason = to_wire(row.error());
  if (reason == fault::unavailable) return;
  send_(which.first, caf::make_message(subscription_lost{which.second.text(), reason}));
  followed_.erase(found);
}

void subscriptions::send_new_states(const name& which, entry& following, const upload& row) {
  bool settled = is_complete(row) || has_ended(row);
  if (!settled && following.told.contains(row.state)) return;
  for (auto& past : row.history.entries()) {
    auto state = parse_state(past.event);
    if (!state || past.event != name_of(*state) || !following.told.insert(*state).second) continue;
    send_(which.first, caf::make_message(state_change{.id = row.id.text(),
                                                      .state = std::move(past.event),
                                                      .unix_ms = past.at.time_since_epoch().count(),
                                                      .detail = std::move(past.detail),
                                                      .last = settled && state == row.state}));
  }
  if (settled) followed_.erase(which);
}

}  // namespace berth::remote
