#include "io/server/event_loops.hpp"

#include <pthread.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>

#include "actors/runtime/caf_internals.hpp"
#include "base/event_loop.hpp"

namespace berth::server {
namespace {

thread_local boost::asio::io_context* current_loop = nullptr;

}  // namespace

event_loops& event_loops::make(std::size_t count,
                               std::unique_ptr<caf::actor_system_config> config) {
  auto* loops = new event_loops;
  for (std::size_t i = 0; i < count; ++i)
    loops->contexts_.push_back(new boost::asio::io_context(1));
  caf_internals::schedule_with(*config, [&all = loops->contexts_](std::function<void()> work) {
    static std::atomic<std::size_t> next = 0;
    boost::asio::post(current_loop != nullptr ? *current_loop : *all[next++ % all.size()],
                      std::move(work));
  });
  loops->system_ = new caf::actor_system(*config.release());
  return *loops;
}

event_loops::running::running(event_loops& loops, blocking_pool& pool)
    : loops_(loops), pool_(pool) {
  for (boost::asio::io_context* loop : loops.contexts_)
    threads_.emplace_back([loop] {
      pthread_setname_np(pthread_self(), "berth-loop");
      current_loop = loop;
      on_event_loop = true;
      const auto idle_is_no_end = boost::asio::make_work_guard(*loop);
      loop->run();
    });
}

event_loops::running::~running() {
  for (boost::asio::io_context* loop : loops_.contexts_) loop->stop();
  threads_.clear();
  pool_.join();
}

}  // namespace berth::server
