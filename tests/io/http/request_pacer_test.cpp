#include "io/http/request_pacer.hpp"

#include <list>

#include "tests/support/catch.hpp"

namespace berth::http {
namespace {

/// A pacer with two turns for each sender.
struct paced_requests {
  request_pacer::turn& add() { return turns.emplace_back(pacer, *request); }

  boost::asio::io_context loop;
  std::shared_ptr<waiter> request = std::make_shared<waiter>(loop.get_executor());
  request_pacer pacer{2};
  std::list<request_pacer::turn> turns;
  /// It lies in the future, so that no turn runs out while a test is slow.
  deadline now = deadline_in(std::chrono::hours{1});
};

TEST_CASE_METHOD(paced_requests, "A turn that ends goes to the request that has waited longest") {
  auto& first = add();
  auto& third = add();
  auto& fourth = add();
  CHECK(first.take(1, now));
  CHECK(add().take(1, now));
  CHECK_FALSE(third.take(1, now));
  CHECK_FALSE(fourth.take(1, now));
  CHECK(loop.poll() == 0);

  first.end();
  loop.restart();
  CHECK(loop.poll() == 1);
  CHECK(third.take(1, now));
  const deadline before_every_turn;
  CHECK_FALSE(fourth.take(1, before_every_turn));
}

TEST_CASE_METHOD(paced_requests, "A request that leaves the line frees no turn") {
  CHECK(add().take(1, now));
  CHECK(add().take(1, now));
  auto& leaving = add();
  auto& staying = add();
  CHECK_FALSE(leaving.take(1, now));
  CHECK_FALSE(staying.take(1, now));
  leaving.end();
  CHECK_FALSE(staying.take(1, now));
}

TEST_CASE_METHOD(paced_requests, "C14: one sender's line does not hold up another sender") {
  CHECK(add().take(1, now));
  CHECK(add().take(1, now));
  CHECK_FALSE(add().take(1, now));
  CHECK(add().take(2, now));
}

TEST_CASE_METHOD(paced_requests, "C14: a turn that lasts long goes on, but no longer counts") {
  auto& slow = add();
  auto& waiting = add();
  CHECK(slow.take(1, now));
  CHECK(add().take(1, now));
  CHECK_FALSE(waiting.take(1, now));

  now += request_pacer::longest_turn;
  CHECK(waiting.take(1, now));
  CHECK(slow.take(1, now));
  CHECK(add().take(1, now));
  slow.end();
  CHECK_FALSE(add().take(1, now));
}

}  // namespace
}  // namespace berth::http
