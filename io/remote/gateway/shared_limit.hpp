#pragma once

#include <map>
#include <string>

namespace berth::remote {

/// Counts the running requests of several users, so that no user can shut the others out (C14).
/// A user alone may run `each`. The next may run half as many, and so on, up to twice `each` in
/// all.
class shared_limit {
 public:
  explicit shared_limit(std::size_t each) : each_(each) {}

  /// Returns false, and counts nothing, if the user has its share already.
  bool try_begin(const std::string& user) {
    const auto own = running_.find(user);
    if (total_ + (own == running_.end() ? 0 : own->second) >= 2 * each_) return false;
    ++running_[user];
    ++total_;
    return true;
  }

  void end(const std::string& user) {
    --total_;
    if (--running_.at(user) == 0) running_.erase(user);
  }

 private:
  std::size_t each_;
  std::size_t total_ = 0;
  std::map<std::string, std::size_t> running_;
};

}  // namespace berth::remote
