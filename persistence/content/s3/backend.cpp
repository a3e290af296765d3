#include "persistence/content/s3/backend.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <utility>

namespace berth::s3 {
namespace {

constexpr std::size_t request_threads = 32;
constexpr std::size_t copy_threads = 16;
constexpr std::size_t window_requests = 8;

}  // namespace

struct backend::threads {
  boost::asio::thread_pool requests{request_threads};
  boost::asio::thread_pool copies{copy_threads};
};

backend::backend(const std::string& location, const s3_options& options,
                 const aws_environment& environment)
    : options(options),
      requests(location, options, environment),
      buffers(options.buffer_bytes),
      threads_(std::make_unique<threads>()) {}

backend::~backend() {
  requests.stop();
}

bool backend::must_be_readable(const upload& row) const {
  return options.checks_read_source || row.kind == upload_kind::part || !row.allowed.types.empty();
}

void backend::post(lane which, std::function<void()> job) {
  boost::asio::post(which == lane::copies ? threads_->copies : threads_->requests, std::move(job));
}

void backend::remove_later(std::string key) {
  post(lane::requests,
       [this, key = std::move(key)] { (void)catch_failure([&] { objects.remove(key); }); });
}

void request_window::launch(std::function<void()> job) {
  while (running_.size() >= window_requests ||
         (!running_.empty() && running_.front().wait_for(duration{0}) == std::future_status::ready))
    finish_oldest();
  const auto outcome = std::make_shared<std::promise<result<>>>();
  running_.push_back(outcome->get_future());
  shared_.post(lane_, [outcome, abandoned = abandoned_, job = std::move(job)] {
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

}  // namespace berth::s3
