#include "io/telemetry/scraper_access.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "actors/runtime/call.hpp"
#include "base/digest.hpp"
#include "base/time.hpp"
#include "io/access/api_key.hpp"
#include "io/telemetry/store_query.hpp"
#include "messages/authorization.hpp"

namespace berth::telemetry {
namespace {

constexpr std::chrono::hours key_known_for{24};

}  // namespace

void scraper_access::admit(const caller& from, receiver then) {
  boost::asio::post(loop_, [this, from, then = std::move(then)] { check(from, then); });
}

void scraper_access::check(const caller& from, const receiver& then) {
  struct attempt {
    boost::asio::steady_timer wait;
    result<> verdict = error{errc::unavailable, "The credential could not be checked in time."};
  };
  const auto shared = std::make_shared<attempt>(boost::asio::steady_timer(loop_, monitoring_wait));
  // The wait ends at its deadline, or when the verdict cancels it.
  shared->wait.async_wait([this, from, then, shared](const boost::system::error_code& /*why*/) {
    then(is_known(from) ? done{} : shared->verdict);
  });
  call(actors_.admission(), authenticate{from},
       [this, from, shared, revocations = credentials_.revocations()](result<principal> who) {
         boost::asio::post(loop_, [this, from, shared, revocations, who = std::move(who)] {
           shared->verdict = judge(from, who, revocations);
           shared->wait.cancel();
         });
       });
}

bool scraper_access::is_known(const caller& from) const {
  return known_.find(sha256(from.credential), system_time()) == credentials_.revocations();
}

result<> scraper_access::judge(const caller& from, const result<principal>& who,
                               std::uint64_t revocations) {
  result<> verdict = catch_failure([&] { expect_may(who.value(), action::administer, from); });
  const timestamp now = system_time();
  // Other credentials expire, so only a key is remembered.
  if (verdict && from.credential.starts_with(key_prefix))
    known_.put(sha256(from.credential), revocations, now, now + key_known_for);
  // An entry that has already expired replaces that of a revoked key.
  if ((verdict.is(errc::unauthenticated) || verdict.is(errc::forbidden)) && is_known(from))
    known_.put(sha256(from.credential), revocations, now, now);
  return verdict;
}

}  // namespace berth::telemetry
