#include "persistence/content/closing.hpp"

#include <future>
#include <thread>

#include "base/event_loop.hpp"
#include "tests/support/catch.hpp"

namespace berth::testing {

TEST_CASE("C14: an event loop leaves a close that may be slow to another thread") {
  struct watched final : closable {
    explicit watched(bool is_quick) : is_quick(is_quick) {}
    ~watched() override { closed_on.set_value(std::this_thread::get_id()); }
    bool closes_at_once() const override { return is_quick; }
    bool is_quick;
    std::promise<std::thread::id> closed_on;
  };
  const bool is_loop = GENERATE(false, true);
  const bool is_quick = GENERATE(false, true);
  std::shared_ptr<watched> held = make_content_ptr<watched>(is_quick);
  std::future<std::thread::id> closed_on = held->closed_on.get_future();
  on_event_loop = is_loop;
  held.reset();
  on_event_loop = false;
  CHECK((closed_on.get() != std::this_thread::get_id()) == (is_loop && !is_quick));
}

}  // namespace berth::testing
