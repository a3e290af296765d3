#include "persistence/content/object/request_window.hpp"

#include <boost/asio/post.hpp>
#include <utility>

namespace berth {

void request_window::launch(std::function<void()> job) {
  using namespace std::chrono_literals;
  constexpr std::size_t max_running = 8;
  while (running_.size() >= max_running ||
         (!running_.empty() && running_.front().wait_for(0s) == std::future_status::ready))
    finish_oldest();
  const auto outcome = std::make_shared<std::promise<result<>>>();
  running_.push_back(outcome->get_future());
  boost::asio::post(pool_, [outcome, abandoned = abandoned_, job = std::move(job)] {
    if (!*abandoned) outcome->set_value(catch_failure(job));
  });
}

void request_window::drain() {
  while (!running_.empty()) finish_oldest();
}

void request_window::finish_oldest() {
  const result<> outcome = running_.front().get();
  running_.pop_front();
  outcome.value();
}

}  // namespace berth
