#pragma once

#include "actors/session/appender.hpp"

namespace berth {

/// The error for a writer whose token is no longer the upload's.
error superseded();

/// Checks an `acquire_writer` against the row, and adds the length and digest that it states.
void apply_request(upload& row, const policy& limits, const acquire_writer& request);

/// A session's one place for a writer (C3). It issues fencing tokens, and refuses stale ones.
class writer_slot {
 public:
  /// `row` is the session's latest view of the upload, which this keeps up to date.
  writer_slot(store_actor& session, snapshot& row) : session_(session), row_(row) {}

  /// The latest writer, or null. A closed one stays, so that it can repeat why it ended.
  const std::shared_ptr<appender>& current() const { return writer_; }
  /// Returns the open writer. Throws unless `token` is that writer's.
  std::shared_ptr<appender> holder_of(fencing_token token) const;
  bool has_live_writer() const;

  /// Keeps the content writer that admission opened, which saves the first append a transaction.
  void keep_for_first_writer(std::shared_ptr<content_writer> content) {
    unused_ = std::move(content);
  }
  /// Starts a writer that uses the row's current fencing token.
  opened lend(std::shared_ptr<content_writer> content, const write_intent& intent);
  /// Starts a writer with a new token, or with the creation's if unused. No writer may be open.
  task<opened> issue_token(const acquire_writer& request);
  /// Reloads the row, and fences any writer on another node, so that the offset can no longer move.
  task<> fence();

 private:
  bool has_unused_token() const;
  task<bool> keep_creation_token();
  task<> raise_token(rule raise);

  store_actor& session_;
  snapshot& row_;
  std::shared_ptr<appender> writer_;
  std::shared_ptr<content_writer> unused_;
};

}  // namespace berth
