#pragma once

#include "actors/store_actor.hpp"

namespace berth {

/// The right of one token to change an upload. Its holder can stage several rules, which are then
/// committed in one transaction.
class lease {
 public:
  /// Gets the row, the database's time, and the lease's token.
  using fenced_rule = std::function<void(upload& row, timestamp now, fencing_token token)>;

  /// `row` is the result of the change that issued the token.
  lease(store_actor& actor, snapshot row);

  fencing_token token() const { return token_; }
  const snapshot& committed() const { return committed_; }
  /// The committed row, with the staged rules applied.
  const upload& row() const { return pending_ ? *pending_ : *committed_; }

  /// Applies a rule to `row()` now, and to the database with the next commit.
  void stage(fenced_rule next);
  /// Commits the staged rules. If that fails they are dropped, and the outcome may be unknown.
  task<> commit();
  task<> commit(fenced_rule last);

  /// Extends the lease in the background if a third of its time has passed, and returns whether it
  /// did. If that fails, the next commit reports the failure.
  bool keep_alive(bool bytes_arrived);

 private:
  store_actor& actor_;
  fencing_token token_;
  snapshot committed_;
  std::unique_ptr<upload> pending_;
  std::vector<fenced_rule> staged_;
  std::optional<instant> renewed_at_;
  bool committing_ = false;
};

}  // namespace berth
