#include "io/remote/gateway/subscriptions.hpp"

namespace berth::remote {

void subscriptions::add(const caf::actor& subscriber, const std::string& key, const upload& row) {
  name which{subscriber, row.id};
  send_new_states(which, followed_[which] = {.key = key}, row);
}

void subscriptions::poll() {
  for (auto& [which, following] : followed_) {
    if (std::exchange(following.asking, true)) continue;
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
  found->second.asking = false;
  if (row) return send_new_states(which, found->second, *row.value());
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
