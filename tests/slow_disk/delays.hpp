#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace slow_disk {

/// How long each kind of call sleeps. Any thread may use it.
class delays {
 public:
  /// Replaces the rule for a kind of call, and wakes the calls that sleep under the old rule. With
  /// `names`, only paths that contain one of them sleep. Throws if the kind is unknown.
  void set(const std::string& kind, std::chrono::milliseconds time, std::vector<std::string> names);

  /// Removes every rule, and wakes every call.
  void clear();

  /// How many calls of a kind have begun to sleep so far. Throws if the kind is unknown.
  std::uint64_t count(const std::string& kind);

  /// Sleeps if the rule for this kind of call covers the path.
  void sleep(const std::string& kind, std::string_view path);

 private:
  struct rule {
    std::chrono::milliseconds time{};
    std::vector<std::string> names;
    std::uint64_t version = 0;
    std::uint64_t count = 0;
  };

  rule& rule_for(const std::string& kind);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, rule> rules_{{"read", {}},   {"write", {}}, {"fsync", {}},
                                     {"open", {}},   {"stat", {}},  {"unlink", {}},
                                     {"rename", {}}, {"close", {}}, {"readdir", {}}};
};

}  // namespace slow_disk
