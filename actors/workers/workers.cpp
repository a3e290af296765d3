#include "actors/workers/workers.hpp"

#include "actors/runtime/actor_state.hpp"
#include "actors/workers/fair_queue.hpp"

namespace berth {
namespace {

/// A batch smaller than this is not worth splitting among lanes.
constexpr std::size_t min_split_size = 8;

/// Whatever blocking work throws becomes its answer, so a worker's thread survives it.
template <class Function>
auto catch_any(Function function) -> decltype(catch_failure(function)) {
  try {
    return catch_failure(function);
  } catch (const std::exception& thrown) {
    return error{
        .code = errc::internal, .message = "The server met a fault.", .detail = thrown.what()};
  }
}

std::vector<result<snapshot>> run_batch(const environment& env, std::span<const change> changes) {
  // If the storage cannot report its room, only the changes that reserve space fail.
  const auto room = catch_failure([&] { return env.content.room(); });
  std::vector<result<snapshot>> outcomes = env.metadata.apply(changes, room ? room.value() : 0);
  if (!room)
    for (result<snapshot>& each : outcomes)
      if (each.is(errc::no_space)) each = room.error();
  return outcomes;
}

std::vector<result<>> run_batch(const environment& env, std::span<const content_job> jobs) {
  const std::unique_ptr<content_batch> batch = env.content.begin();
  std::vector<result<>> outcomes;
  for (const content_job& each : jobs) outcomes.push_back(catch_any([&] { each.run(*batch); }));
  batch->commit();
  return outcomes;
}

std::vector<result<>> run_batch(const environment&, std::span<const job> jobs) {
  std::vector<result<>> outcomes;
  for (const job& each : jobs) outcomes.push_back(catch_any([&] { each.run(); }));
  return outcomes;
}

/// All tenants' changes share one transaction, so none waits for another.
std::string tenant_of(const change& /*any*/) {
  return {};
}

std::string tenant_of(auto& work)
  requires requires { work.tenant; }
{
  return std::move(work.tenant);
}

template <class Work, class Answer>
class worker final : public actor_state {
 public:
  using handle = worker_actor<Work, Answer>;

  worker(caf::scheduled_actor& self, const environment* env, worker_shape shape)
      : actor_state(self),
        env_(*env),
        shape_(std::move(shape)),
        queue_(shape_.lanes, shape_.queue_limit) {}

  typename handle::behavior_type behavior() {
    return {[this](Work& work) { return accept(std::move(work)); },
            [this](batch_finished& m) {
              queue_.finish(std::static_pointer_cast<batch>(m.batch)->tenant);
              if (shape_.after_batch) shape_.after_batch();
              gather();
            },
            [this](batch_gathered) {
              gathering_ = false;
              dispatch();
            }};
  }

 private:
  using request = std::pair<Work, reply<Answer>>;

  struct batch {
    ~batch() {
      for (std::size_t i = 0; i < replies.size(); ++i)
        replies[i].deliver(outcomes ? std::move(outcomes.value()[i]) : outcomes.error());
    }

    std::string tenant;
    std::vector<Work> work;
    std::vector<reply<Answer>> replies;
    result<std::vector<result<Answer>>> outcomes = unanswered();
  };

  answered_later<Answer> accept(Work work) {
    reply<Answer> answer(self());
    const std::string tenant = tenant_of(work);
    if (!queue_.has_room_for(tenant))
      answer.deliver(
          error{.code = errc::overloaded, .message = "The server is overloaded. Try again."});
    else
      queue_.push(tenant, {std::move(work), std::move(answer)});
    gather();
    return {};
  }

  /// Dispatches through the mailbox, so that the work which is already in it joins the batch.
  void gather() {
    if (shape_.batch_limit == 1) return dispatch();
    if (gathering_ || !queue_.can_start()) return;
    gathering_ = true;
    tell(caf::actor_cast<handle>(&self()), batch_gathered{});
  }

  void dispatch() {
    // Split the queue among the lanes, so that one batch does not leave the other cores idle.
    const auto batch_size = [this](std::size_t waiting) {
      return std::min(shape_.batch_limit, std::max(min_split_size, waiting / shape_.lanes));
    };
    while (queue_.can_start()) {
      auto next = std::make_shared<batch>();
      next->tenant = queue_.start(batch_size, [&](request taken) {
        next->work.push_back(std::move(taken.first));
        next->replies.push_back(std::move(taken.second));
      });
      env_.blocking.post([&env = env_, next = std::move(next),
                          owner = caf::strong_actor_ptr(self().ctrl())]() mutable {
        execute(env, std::move(next), owner);
      });
    }
  }

  static void execute(const environment& env, std::shared_ptr<batch> taken,
                      const caf::strong_actor_ptr& owner) {
    taken->outcomes = catch_any([&] { return run_batch(env, std::span<const Work>(taken->work)); });
    // Free the work's buffers and descriptors before its requesters are answered.
    taken->work.clear();
    caf_internals::send(owner, caf::make_message(batch_finished{std::move(taken)}));
  }

  const environment& env_;
  worker_shape shape_;
  fair_queue<request> queue_;
  bool gathering_ = false;
};

}  // namespace

metadata_worker spawn_metadata_worker(caf::actor_system& system, const environment& env,
                                      worker_shape shape) {
  return spawn_actor<metadata_worker, worker<change, snapshot>>(system, &env, shape);
}

content_worker spawn_content_worker(caf::actor_system& system, const environment& env,
                                    worker_shape shape) {
  return spawn_actor<content_worker, worker<content_job, done>>(system, &env, shape);
}

job_worker spawn_job_worker(caf::actor_system& system, const environment& env, worker_shape shape) {
  return spawn_actor<job_worker, worker<job, done>>(system, &env, shape);
}

}  // namespace berth
