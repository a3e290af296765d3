#pragma once

#include <map>
#include <memory>
#include <string>

#include <boost/core/noncopyable.hpp>

namespace berth::remote {

/// Counts what each tenant holds of one kind, so that no tenant can shut the others out (C14).
/// A tenant alone may hold `each`. The next may hold half as many, and so on, up to twice `each` in
/// all. One thread uses the limit and its slots, and the limit outlives them.
class shared_limit : boost::noncopyable {
 public:
  /// Counts for its tenant until its last copy is destroyed.
  using slot = std::shared_ptr<void>;

  explicit shared_limit(std::size_t each) : each_(each) {}

  /// Returns null if the tenant has its share already.
  slot try_take(const std::string& tenant) {
    const auto own = held_.find(tenant);
    if (total_ + (own == held_.end() ? 0 : own->second) >= 2 * each_) return nullptr;
    ++held_[tenant];
    ++total_;
    return {this, [tenant](shared_limit* limit) { limit->give_back(tenant); }};
  }

 private:
  void give_back(const std::string& tenant) {
    --total_;
    if (--held_[tenant] == 0) held_.erase(tenant);
  }

  std::size_t each_;
  std::size_t total_ = 0;
  std::map<std::string, std::size_t> held_;
};

}  // namespace berth::remote
