#include "io/http/request_pacer.hpp"

namespace berth::http {

bool request_pacer::turn::take(std::size_t sender, deadline now) {
  const std::scoped_lock lock(pacer_.mutex_);
  if (!std::exchange(has_asked_, true)) {
    line_ = &pacer_.lines_.try_emplace(sender, sender).first->second;
    line_->waiting.push_back(*this);
  }
  if (!is_granted_) pacer_.advance(*line_, now, *this);
  return is_granted_;
}

void request_pacer::turn::end() {
  if (!std::exchange(has_asked_, false)) return;
  const std::scoped_lock lock(pacer_.mutex_);
  const bool was_granted = std::exchange(is_granted_, false);
  line* const own = std::exchange(line_, nullptr);
  if (own == nullptr) return;
  auto& list = was_granted ? own->running : own->waiting;
  list.erase(list.iterator_to(*this));
  pacer_.advance(*own, deadline_in({}), *this);
}

/// Hands out the turns that are free, and forgets the line if it is empty. It needs the lock.
void request_pacer::advance(line& own, deadline now, const turn& caller) {
  while (!own.running.empty() && own.running.front().began_at_ + longest_turn <= now) {
    own.running.front().line_ = nullptr;
    own.running.pop_front();
  }
  while (!own.waiting.empty() && own.running.size() < turns_per_sender_) {
    turn& next = own.waiting.front();
    own.waiting.pop_front();
    own.running.push_back(next);
    next.began_at_ = now;
    next.is_granted_ = true;
    if (&next != &caller) next.request_.notify([] { return true; });
  }
  if (own.running.empty()) lines_.erase(lines_.find(own.sender));
}

}  // namespace berth::http
