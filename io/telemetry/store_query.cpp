#include "io/telemetry/store_query.hpp"

#include <boost/asio/post.hpp>
#include <system_error>

namespace berth::telemetry {
namespace {

constexpr std::chrono::seconds replace_after{5};

}  // namespace

store_query::store_query(monitoring_threads threads, query_times times, std::string silence,
                         std::function<void(exposition&)> query)
    : threads_(threads),
      times_(times),
      silence_{.code = errc::unavailable, .message = std::move(silence)},
      query_(std::move(query)),
      deadline_(threads.loop) {}

void store_query::ask(receiver then) {
  if (clock::now() < good_until_) return then(latest_);
  if (is_running_ && running_ < times_.max_running && clock::now() >= started_at_ + replace_after) {
    is_running_ = false;
    latest_ = silence_;
  }
  if (is_running_ && clock::now() >= deadline_.expiry()) return then(late_answer());
  waiting_.push_back(std::move(then));
  if (!is_running_) start();
}

void store_query::start() {
  ++running_;
  is_running_ = true;
  started_at_ = clock::now();
  deadline_.expires_after(times_.wait);
  deadline_.async_wait([this, own = started_at_](const boost::system::error_code& cancelled) {
    if (!cancelled && is_running_ && started_at_ == own) answer_waiting(late_answer());
  });
  try {
    threads_.blocking.post([this, own = started_at_] {
      boost::asio::post(threads_.loop, [this, own, outcome = run()] { finish(own, outcome); });
    });
  } catch (const std::system_error& thrown) {
    finish(started_at_,
           error{errc::overloaded, "The server cannot start a thread.", thrown.what()});
  }
}

result<series_list> store_query::run() const {
  try {
    exposition out;
    query_(out);
    return std::move(out.families);
  } catch (const failure& thrown) {
    return thrown.cause();
  } catch (const std::exception& thrown) {
    return error{errc::internal, "A query of a store failed.", thrown.what()};
  }
}

void store_query::finish(clock::time_point started_at, result<series_list> outcome) {
  --running_;
  if (started_at != started_at_) return;
  const bool is_late = clock::now() >= deadline_.expiry();
  const bool is_too_late = is_late && clock::now() >= started_at_ + times_.patience;
  is_running_ = false;
  answer_waiting(outcome);
  // A store that always answers too late stays down between its answers.
  latest_ = outcome && is_too_late ? silence_ : std::move(outcome);
  // A late result is old by now, so the next caller asks again.
  if (!is_late) good_until_ = clock::now() + times_.reuse;
}

void store_query::answer_waiting(const result<series_list>& outcome) {
  for (const receiver& each : std::exchange(waiting_, {})) each(outcome);
}

result<series_list> store_query::late_answer() const {
  return clock::now() < started_at_ + times_.patience ? latest_ : silence_;
}

}  // namespace berth::telemetry
