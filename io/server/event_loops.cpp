#include "io/server/event_loops.hpp"

#include <pthread.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/detail/thread_safe_actor_clock.hpp>
#include <caf/execution_unit.hpp>
#include <caf/resumable.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>

namespace berth::server {
namespace {

thread_local boost::asio::io_context* current_loop = nullptr;

class loop_scheduler final : public caf::scheduler::abstract_coordinator {
 public:
  loop_scheduler(caf::actor_system& system, std::vector<boost::asio::io_context*> loops)
      : abstract_coordinator(system), loops_(std::move(loops)), unit_(*this) {}

  void enqueue(caf::resumable* actor) override {
    boost::asio::io_context* loop =
        current_loop != nullptr ? current_loop : loops_[next_worker_++ % loops_.size()];
    boost::asio::post(*loop, [this, actor] {
      if (actor->resume(&unit_, messages_per_turn) == caf::resumable::resume_later)
        enqueue(actor);
      else
        intrusive_ptr_release(actor);
    });
  }

  caf::actor_clock& clock() noexcept override { return clock_; }

  void start() override {
    std::thread([this] { clock_.run_dispatch_loop(); }).detach();
    abstract_coordinator::start();
  }

  void stop() override { clock_.cancel_dispatch_loop(); }

 private:
  /// After so many, a busy actor lets the sockets have a turn.
  static constexpr std::size_t messages_per_turn = 256;

  struct unit final : caf::execution_unit {
    explicit unit(loop_scheduler& given) : execution_unit(&given.system()), owner(given) {}
    void exec_later(caf::resumable* actor) override { owner.enqueue(actor); }
    loop_scheduler& owner;
  };

  std::vector<boost::asio::io_context*> loops_;
  unit unit_;
  caf::detail::thread_safe_actor_clock clock_;
};

}  // namespace

event_loops& event_loops::make(std::size_t count,
                               std::unique_ptr<caf::actor_system_config> config) {
  auto* loops = new event_loops;
  for (std::size_t i = 0; i < count; ++i)
    loops->contexts_.push_back(new boost::asio::io_context(1));
  config->module_factories.emplace_back(
      [loops](caf::actor_system& system) { return new loop_scheduler(system, loops->contexts_); });
  loops->system_ = new caf::actor_system(*config.release());
  return *loops;
}

event_loops::running::running(event_loops& loops, blocking_pool& pool)
    : loops_(loops), pool_(pool) {
  for (boost::asio::io_context* loop : loops.contexts_)
    threads_.emplace_back([loop] {
      pthread_setname_np(pthread_self(), "berth-loop");
      current_loop = loop;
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
