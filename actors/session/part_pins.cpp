#include "actors/session/part_pins.hpp"

#include <algorithm>

namespace berth {

void fail_part_gone(const upload_id& id) {
  fail(errc::rejected, "The part " + id.text() + " is gone.");
}

task<std::vector<result<snapshot>>> commit_each(store_actor& actor, std::vector<upload_id> ids,
                                                rule apply) {
  constexpr std::size_t window = 32;
  std::vector<result<snapshot>> outcomes;
  while (outcomes.size() < ids.size()) {
    std::vector<pending<snapshot>> sent;
    for (std::size_t i = outcomes.size(); i < ids.size() && sent.size() < window; ++i)
      sent.push_back(actor.commit(ids[i], apply));
    for (const pending<snapshot>& each : sent) outcomes.push_back(co_await attempt(each));
    // Waiting for a database that is down once is enough.
    if (const result<snapshot> last = outcomes.back(); last.is(errc::unavailable))
      outcomes.resize(ids.size(), last);
  }
  co_return outcomes;
}

task<> part_pins::pin(std::vector<upload_id> parts, timestamp until) {
  std::ranges::sort(parts);
  parts.erase(std::ranges::unique(parts).begin(), parts.end());
  const rule pin_one = [&times = actor_.limits().times, until](upload& row, timestamp now) {
    rules::pin(row, now, times, true);
    rules::outlast(row, until);
  };
  const std::vector<result<snapshot>> outcomes = co_await commit_each(actor_, parts, pin_one);
  for (std::size_t i = 0; i < parts.size(); ++i)
    if (outcomes[i]) pinned_.push_back(parts[i]);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (outcomes[i].is(errc::gone) || outcomes[i].is(errc::not_found)) fail_part_gone(parts[i]);
    outcomes[i].value();
  }
}

void part_pins::renew_in_background() {
  if (!pinned_.empty() && !mutex_.is_locked()) actor_.start(renew(shared_from_this()));
}

task<> part_pins::renew([[maybe_unused]] std::shared_ptr<part_pins> keep) {
  const auto lock = co_await mutex_.lock();
  const rule renew_one = [&times = actor_.limits().times](upload& row, timestamp now) {
    rules::pin(row, now, times, false);
  };
  co_await commit_each(actor_, pinned_, renew_one);
}

task<> part_pins::unpin() {
  const auto lock = co_await mutex_.lock();
  const rule unpin_one = [](upload& row, timestamp) { rules::unpin(row); };
  co_await commit_each(actor_, std::exchange(pinned_, {}), unpin_one);
}

}  // namespace berth
