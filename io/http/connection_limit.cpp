#include "io/http/connection_limit.hpp"

namespace berth::http {
namespace {

/// A connection that has been idle for less is probably about to send a request. It is evicted
/// only when the spare connections are used up too.
constexpr std::chrono::seconds grace_time{1};

}  // namespace

void connection_limit::slot::become_idle() {
  const std::scoped_lock lock(limit_.mutex_);
  if (is_evicted_) return;
  leave_counts();
  is_kept_ = true;
  ++limit_.kept_;
  idle_since_ = deadline_in({});
  limit_.idle_.push_back(*this);
  limit_.make_room();
}

bool connection_limit::slot::begin_request() {
  const std::scoped_lock lock(limit_.mutex_);
  leave_counts();
  is_evicted_ = false;
  is_kept_ = true;
  ++limit_.kept_;
  is_busy_ = limit_.busy_ < limit_.max_connections_;
  if (is_busy_) ++limit_.busy_;
  limit_.make_room();
  return is_busy_;
}

void connection_limit::slot::close() {
  const std::scoped_lock lock(limit_.mutex_);
  leave_counts();
}

void connection_limit::slot::leave_counts() {
  if (is_linked()) limit_.idle_.erase(limit_.idle_.iterator_to(*this));
  if (std::exchange(is_kept_, false)) --limit_.kept_;
  if (std::exchange(is_busy_, false)) --limit_.busy_;
}

void connection_limit::make_room() {
  while (kept_ > max_connections_ && !idle_.empty()) {
    slot& oldest = idle_.front();
    if (kept_ < ceiling() && !has_passed(oldest.idle_since_ + grace_time)) return;
    oldest.leave_counts();
    oldest.is_evicted_ = true;
    oldest.connection_.notify([] { return true; });
  }
}

}  // namespace berth::http
