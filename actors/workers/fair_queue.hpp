#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <string>

namespace berth {

/// Work that waits for a worker's lanes, in one queue for each tenant (C14). The tenants take
/// turns.
///
/// A tenant alone may use every lane. Running work cannot be interrupted, so when another tenant
/// comes, it gets its share in extra lanes. There are at most as many extra lanes as ordinary ones.
template <class Item>
class fair_queue {
 public:
  fair_queue(std::size_t lanes, std::size_t limit) : lanes_(lanes), limit_(limit) {}

  /// Whether the tenant may add an item. From the limit up to twice the limit, only a tenant with
  /// fewer waiting items than the average may.
  bool has_room_for(const std::string& tenant) const {
    if (size_ < limit_) return true;
    const auto found = waiting_.find(tenant);
    return size_ < 2 * limit_ &&
           (found == waiting_.end() || found->second.size() < size_ / waiting_.size());
  }

  void push(const std::string& tenant, Item item) {
    std::list<Item>& own = waiting_[tenant];
    if (own.empty()) turns_.push_back(tenant);
    own.push_back(std::move(item));
    ++size_;
  }

  bool can_start() const { return next_turn() != turns_.end(); }

  /// Takes a lane for the tenant whose turn it is, and returns that tenant. It passes `take` the
  /// tenant's oldest `count(waiting)` items. `can_start` must be true.
  std::string start(auto count, auto take) {
    const auto turn = next_turn();
    std::string tenant = *turn;
    std::list<Item>& own = waiting_.at(tenant);
    for (std::size_t left = count(own.size()); left > 0 && !own.empty(); --left, --size_) {
      take(std::move(own.front()));
      own.pop_front();
    }
    turns_.splice(turns_.end(), turns_, turn);
    if (own.empty()) {
      waiting_.erase(tenant);
      turns_.pop_back();
    }
    ++running_[tenant];
    ++busy_lanes_;
    return tenant;
  }

  /// Gives back a lane that `start` took.
  void finish(const std::string& tenant) {
    --busy_lanes_;
    if (--running_.at(tenant) == 0) running_.erase(tenant);
  }

 private:
  std::list<std::string>::const_iterator next_turn() const {
    const bool has_free_lane = busy_lanes_ < lanes_;
    if (turns_.empty() || busy_lanes_ == 2 * lanes_) return turns_.end();
    if (has_free_lane && !running_.contains(turns_.front())) return turns_.begin();
    std::size_t tenants = waiting_.size();
    for (const auto& [tenant, lanes] : running_) tenants += waiting_.contains(tenant) ? 0 : 1;
    const std::size_t share = std::max<std::size_t>(lanes_ / tenants, 1);
    std::size_t within_shares = 0;
    for (const auto& [tenant, lanes] : running_) within_shares += std::min(lanes, share);
    if (within_shares >= lanes_) return turns_.end();
    const auto below_share = std::ranges::find_if(turns_, [&](const std::string& tenant) {
      const auto found = running_.find(tenant);
      return found == running_.end() || found->second < share;
    });
    return has_free_lane && below_share == turns_.end() ? turns_.begin() : below_share;
  }

  std::size_t lanes_;
  std::size_t limit_;
  std::size_t size_ = 0;
  std::size_t busy_lanes_ = 0;
  std::map<std::string, std::list<Item>> waiting_;
  /// The tenants that have work waiting. The one that was served longest ago is first.
  std::list<std::string> turns_;
  std::map<std::string, std::size_t> running_;
};

}  // namespace berth
