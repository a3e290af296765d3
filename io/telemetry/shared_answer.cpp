#include "io/telemetry/shared_answer.hpp"

#include "actors/node.hpp"
#include "io/http/problem.hpp"

namespace berth::telemetry {

void shared_answer::ask(const http::responder& respond) {
  constexpr std::chrono::seconds stuck_after{2};
  std::unique_lock lock(mutex_);
  const clock::time_point now = clock::now();
  if (now < good_until_) {
    http::response answer = latest_;
    lock.unlock();
    respond(std::move(answer));
  } else if (waiting_.empty()) {
    waiting_.push_back(respond);
    started_at_ = now;
    lock.unlock();
    start();
  } else if (now < started_at_ + stuck_after) {
    waiting_.push_back(respond);
  } else {
    lock.unlock();
    respond(http::problem({.code = errc::unavailable, .message = "A store does not answer."}));
  }
}

void shared_answer::start() {
  actors_.run_blocking([this] { deliver(compute_()); },
                       [this](const result<>& went) {
                         if (!went) deliver(http::problem(went.error()));
                       });
}

void shared_answer::deliver(const http::response& answer) {
  std::vector<http::responder> served;
  {
    const std::lock_guard lock(mutex_);
    served.swap(waiting_);
    latest_ = answer;
    good_until_ = clock::now() + reuse_;
  }
  for (const http::responder& respond : served) respond(answer);
}

}  // namespace berth::telemetry
