// Group commit. All tenants' changes share one transaction, so nothing on its thread may wait for
// the storage (C14). The two calls to the storage are steps of their own, before and after it, and
// only the changes that need one wait for it.

#include "actors/workers/workers.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "actors/runtime/actor_state.hpp"
#include "actors/workers/worker_errors.hpp"

namespace berth {
namespace {

enum class step : std::uint8_t {
  measure,  ///< Ask the storage for its room, for a change that reserves space.
  commit,
  note,  ///< Write the storage's note of the last change.
  answer,
};

using measurement = result<std::optional<std::uint64_t>>;

struct request {
  change work;
  reply<snapshot> answer;
  step next = step::commit;
  bool is_measured = false;
  result<snapshot> outcome;
};

/// Answers a committed change. One that still awaits its note is given up only if the worker has
/// crashed, and its sender must not take it for refused.
void answer_if_committed(request& ending) {
  if (ending.next == step::answer) ending.answer.deliver(std::move(ending.outcome));
  if (ending.next == step::note)
    ending.answer.deliver(error{.code = errc::outcome_unknown, .message = unanswered().message});
}

/// The requests that take one step together. Destroying it sends their answers.
struct batch {
  ~batch() { std::ranges::for_each(requests, answer_if_committed); }

  step taken = step::commit;
  std::vector<request> requests;
  /// What `measure` has found, or what `commit` goes by.
  measurement room;
};

void measure(const environment& env, batch& all) {
  all.room = catch_any([&] { return env.content.room(); });
  for (request& each : all.requests) {
    each.is_measured = true;
    each.next = step::commit;
  }
}

void commit(const environment& env, batch& all) {
  std::vector<change> changes;
  changes.reserve(all.requests.size());
  for (request& each : all.requests) changes.push_back(std::move(each.work));
  // If the storage cannot report its room, only the changes that reserve space fail.
  auto applied = catch_any(
      [&] { return env.metadata.apply_before_note(changes, all.room ? all.room.value() : 0); });
  for (std::size_t i = 0; i < changes.size(); ++i) {
    request& each = all.requests[i];
    each.outcome = applied ? std::move(applied->outcomes[i]) : applied.error();
    each.next = applied && applied->awaits_note[i] ? step::note : step::answer;
    if (!applied || !each.outcome.is(errc::no_space)) continue;
    if (!each.is_measured) {
      each.work = std::move(changes[i]);
      each.next = step::measure;
    } else if (!all.room) {
      each.outcome = all.room.error();
    }
  }
}

void note(const environment& env, batch& all) {
  (void)catch_any([&] { env.metadata.write_note(); });
  for (request& each : all.requests) each.next = step::answer;
}

class committer final : public actor_state {
 public:
  committer(caf::scheduled_actor& self, const environment* env, worker_shape shape)
      : actor_state(self), env_(*env), shape_(std::move(shape)) {}
  ~committer() { std::ranges::for_each(lane_of(step::note).waiting, answer_if_committed); }

  metadata_worker::behavior_type behavior() {
    return {[this](change& work) { return accept(std::move(work)); },
            [this](batch_finished& m) { pass_on(*std::static_pointer_cast<batch>(m.batch)); },
            [this](batch_gathered) { dispatch(); }};
  }

 private:
  /// Each step runs one batch at a time.
  struct lane {
    std::deque<request> waiting;
    bool is_busy = false;

    bool can_start() const { return !is_busy && !waiting.empty(); }
  };

  lane& lane_of(step which) { return lanes_[std::to_underlying(which)]; }
  bool has_limit() const { return !room_ || room_.value().has_value(); }

  answered_later<snapshot> accept(change work) {
    const step first = work.creates && has_limit() ? step::measure : step::commit;
    enqueue({.work = std::move(work), .answer = reply<snapshot>(self()), .next = first});
    gather();
    return {};
  }

  /// A committed change is never refused. Its session waits for the answer, so `max_sessions`
  /// bounds the lane of the note.
  void enqueue(request&& next) {
    std::deque<request>& waiting = lane_of(next.next).waiting;
    if (next.next != step::note && waiting.size() >= shape_.queue_limit)
      next.answer.deliver(overload());
    else
      waiting.push_back(std::move(next));
  }

  void pass_on(batch& finished) {
    lane_of(finished.taken).is_busy = false;
    if (finished.taken == step::measure) room_ = finished.room;
    if (finished.taken == step::commit && shape_.after_batch) shape_.after_batch();
    for (request& each : finished.requests)
      if (each.next != step::answer) enqueue(std::move(each));
    gather();
  }

  /// Dispatches through the mailbox, so that the work which is already in it joins the batch.
  void gather() {
    if (gathering_ || std::ranges::none_of(lanes_, &lane::can_start)) return;
    gathering_ = true;
    tell(caf::actor_cast<metadata_worker>(&self()), batch_gathered{});
  }

  void dispatch() {
    gathering_ = false;
    start_step(step::note, note);
    start_step(step::commit, commit);
    start_step(step::measure, measure);
  }

  void start_step(step which, void (*run)(const environment&, batch&)) {
    lane& own = lane_of(which);
    if (!own.can_start()) return;
    own.is_busy = true;
    auto next = std::make_shared<batch>();
    next->taken = which;
    next->requests.reserve(std::min(own.waiting.size(), shape_.batch_limit));
    for (; !own.waiting.empty() && next->requests.size() < shape_.batch_limit;
         own.waiting.pop_front())
      next->requests.push_back(std::move(own.waiting.front()));
    // An old measurement grants nothing. Without a new one, a change that turns out to reserve
    // space is refused, which sends it to be measured.
    const bool is_current =
        !has_limit() || std::ranges::any_of(next->requests, &request::is_measured);
    next->room = is_current ? room_ : no_room();
    env_.blocking.post([&env = env_, run, next = std::move(next),
                        owner = caf::strong_actor_ptr(self().ctrl())] mutable {
      run(env, *next);
      caf_internals::send(owner, caf::make_message(batch_finished{std::move(next)}));
    });
  }

  static measurement no_room() { return std::optional<std::uint64_t>(0); }

  const environment& env_;
  worker_shape shape_;
  std::array<lane, std::to_underlying(step::answer)> lanes_;
  /// The latest measurement.
  measurement room_ = no_room();
  bool gathering_ = false;
};

}  // namespace

metadata_worker spawn_metadata_worker(caf::actor_system& system, const environment& env,
                                      worker_shape shape) {
  return spawn_actor<metadata_worker, committer>(system, &env, shape);
}

}  // namespace berth
