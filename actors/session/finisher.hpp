#pragma once

#include "actors/lease.hpp"
#include "actors/session/part_pins.hpp"
#include "persistence/content/assembly.hpp"

namespace berth {

/// Takes an upload that has all its bytes to its verdict: rules C5 to C8.
class finisher {
 public:
  /// `whole` is the source, if the last flush could make it with no further work.
  finisher(store_actor& actor, std::shared_ptr<lease> held, std::optional<source> whole);

  /// Gives the row as it was left: with a verdict, or postponed. If it throws, recovery must take
  /// the upload over. The error `ambiguous_completion` says that the publish was begun.
  task<snapshot> run();
  void on_tick();
  /// PUBLISHING is committed, so the publish has at least begun.
  bool is_approved() const { return lease_->committed()->state == upload_state::publishing; }

 private:
  task<> take_steps();
  task<> record_failure(error cause);
  task<> gather_parts();
  task<> sleep(std::vector<snapshot> parts);
  task<prepared> prepare();
  task<> make_source();
  task<> verify();
  task<> publish();

  store_actor& actor_;
  std::shared_ptr<lease> lease_;
  std::optional<source> whole_;
  std::vector<snapshot> parts_;
  /// Null until a concatenation is joined.
  std::shared_ptr<part_pins> pins_;
};

/// Reads the parts of a concatenation, in order. Throws `rejected` if one can never be joined.
task<std::vector<snapshot>> load_parts(store_actor& actor, snapshot whole);

bool all_held(std::span<const snapshot> parts);

}  // namespace berth
