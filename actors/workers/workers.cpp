#include "actors/workers/workers.hpp"

#include "actors/runtime/actor_state.hpp"
#include "actors/workers/fair_queue.hpp"
#include "actors/workers/worker_errors.hpp"

namespace berth {
namespace {

/// A batch smaller than this is not worth splitting among lanes.
constexpr std::size_t min_split_size = 8;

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

template <class Work>
class worker final : public actor_state {
 public:
  using handle = worker_actor<Work, done>;

  worker(caf::scheduled_actor& self, const environment* env, worker_shape shape)
      : actor_state(self),
        env_(*env),
        shape_(std::move(shape)),
        queue_(shape_.lanes, shape_.queue_limit) {}

  typename handle::behavior_type behavior() {
    return {[this](Work& work) { return accept(std::move(work)); },
            [this](batch_finished& m) {
              queue_.finish(std::static_pointer_cast<batch>(m.batch)->tenant);
              gather();
            },
            [this](batch_gathered) {
              gathering_ = false;
              dispatch();
            }};
  }

 private:
  using request = std::pair<Work, reply<done>>;

  struct batch {
    ~batch() {
      for (std::size_t i = 0; i < replies.size(); ++i)
        replies[i].deliver(i < outcomes.size() ? std::move(outcomes[i]) : failure_of_all);
    }

    std::string tenant;
    std::vector<Work> work;
    std::vector<reply<done>> replies;
    /// Empty unless the batch has run and committed.
    std::vector<result<>> outcomes;
    error failure_of_all = unanswered();
  };

  answered_later<done> accept(Work work) {
    reply<done> answer(self());
    const std::string tenant = std::move(work.tenant);
    if (!queue_.has_room_for(tenant))
      answer.deliver(overload());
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
    auto ran = catch_any([&] { return run_batch(env, std::span<const Work>(taken->work)); });
    if (ran)
      taken->outcomes = std::move(ran).value();
    else
      taken->failure_of_all = ran.error();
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

content_worker spawn_content_worker(caf::actor_system& system, const environment& env,
                                    worker_shape shape) {
  return spawn_actor<content_worker, worker<content_job>>(system, &env, shape);
}

job_worker spawn_job_worker(caf::actor_system& system, const environment& env, worker_shape shape) {
  return spawn_actor<job_worker, worker<job>>(system, &env, shape);
}

}  // namespace berth
