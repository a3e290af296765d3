#pragma once

#include "actors/runtime/waiting.hpp"
#include "actors/store_actor.hpp"

namespace berth {

/// Applies a rule to many uploads, and gives the outcomes in order. It sends a few changes at a
/// time, so that a concatenation of many parts does not fill the queue of commits (C14).
task<std::vector<result<snapshot>>> commit_each(store_actor& actor, std::vector<upload_id> ids,
                                                rule apply);

/// Protects the parts of a concatenation from removal while they are joined. A pin lapses unless it
/// is renewed, so a node that dies leaves none behind.
class part_pins : public std::enable_shared_from_this<part_pins> {
 public:
  explicit part_pins(store_actor& actor) : actor_(actor), mutex_(actor) {}

  /// Also puts off each part's expiry to `until`. Throws `rejected` if a part is gone.
  task<> pin(std::vector<upload_id> parts, timestamp until);
  void renew_in_background();
  task<> unpin();

 private:
  task<> renew(std::shared_ptr<part_pins> keep);

  store_actor& actor_;
  /// A renewal that came after the unpinning would pin the part again.
  async_mutex mutex_;
  std::vector<upload_id> pinned_;
};

[[noreturn]] void fail_part_gone(const upload_id& id);

}  // namespace berth
