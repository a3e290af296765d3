#include "actors/spawn.hpp"

#include <set>

#include "actors/admission/new_upload.hpp"
#include "actors/admission/rate_limiter.hpp"
#include "actors/store_actor.hpp"
#include "base/write_priority.hpp"
#include "messages/authorization.hpp"

namespace berth {
namespace {

/// Blocks. Reads the row. Throws `not_found` unless the upload exists and the principal sees it.
snapshot find_own(const environment& env, const principal& who, const upload_id& id) {
  snapshot row = env.metadata.find(id);
  expect_sees(who, row.get());
  return row;
}

[[noreturn]] void fail_gone(const upload& row) {
  fail(errc::gone, row.content_missing ? row.outcome->reason : refusal_for(row).message);
}

/// Blocks. Opens a READY upload's content (C7). Throws `content_conflict` if the storage and the
/// row disagree about whether the content is there.
download open_ready(const environment& env, const principal& who, const upload_id& id) {
  snapshot row = find_own(env, who, id);
  if (was_published(*row)) {
    auto content = catch_failure([&] { return env.content.read_published(*row); });
    const bool is_missing = content.is(errc::content_conflict);
    if (!content && !is_missing)
      fail(errc::unavailable, "The content cannot be read.", describe(content.error()));
    if (is_missing != row->content_missing) fail(errc::content_conflict, "The content has moved.");
    if (content) return {.row = std::move(row), .content = std::move(content).value()};
  }
  if (has_ended(*row) || row->state == upload_state::conflict) fail_gone(*row);
  fail(errc::not_ready, "The upload is " + std::string(name_of(row->state)) +
                            ". Only a READY one can be downloaded.");
}

/// Cancels a new upload unless its row has changed. Recovery or a repeated request may have started
/// to use it in the meantime.
void cancel_untouched(upload& row, const upload& made, timestamp now, const lifetimes& times) {
  if (row != made) fail(errc::lease_held, "The upload is in use.");
  rules::terminate(row, now, times);
}

/// Refuses a request that has waited too long for its hook call, so that the queue empties quickly
/// even if the receiver hangs.
void expect_short_wait(const environment& env, instant asked_at) {
  if (env.steady_now() - asked_at > std::chrono::seconds{10})
    fail(errc::overloaded, "Too many requests are waiting for the hook receiver. Try again.");
}

class admission final : public store_actor {
 public:
  using store_actor::store_actor;

  admission_actor::behavior_type behavior() {
    return {
        [this](create_upload& m) { return answer_with(create(std::move(m))); },
        [this](acquire_writer& m) { return answer_with(pass_on<opened>(std::move(m))); },
        [this](query_offset& m) { return answer_with(pass_on<snapshot>(std::move(m))); },
        [this](inspect_upload& m) { return answer_with(inspect(std::move(m))); },
        [this](cancel_upload& m) { return answer_with(cancel(std::move(m))); },
        [this](open_download& m) { return answer_with(open(std::move(m))); },
        [this](authenticate& m) { return answer_with(identify(std::move(m.from.credential))); },
    };
  }

 private:
  task<principal> identify(std::string credential) {
    if (actors().draining) throw failure(shutting_down());
    if (auto known = env().credentials.recognize(credential)) co_return std::move(*known);
    co_return co_await run(actors().queries, [credential](const environment& env) {
      return env.credentials.look_up(credential);
    });
  }

  task<principal> authorize(const caller& from, action wanted) {
    principal who = co_await identify(from.credential);
    expect_may(who, wanted);
    co_return who;
  }

  template <class Request>
  auto to_session(principal who, upload_id id, Request request) {
    return ask(actors().supervisor.get(),
               admitted<Request>{std::move(who), std::move(id), std::move(request)});
  }

  template <class Answer, class Request>
  task<Answer> pass_on(Request m) {
    principal who = co_await authorize(m.from, action::write);
    upload_id id = m.id;
    co_return co_await to_session(std::move(who), std::move(id), std::move(m));
  }

  task<snapshot> inspect(inspect_upload m) {
    const principal who = co_await authorize(m.from, action::inspect);
    co_return co_await run_for(
        who.tenant, actors().lookups,
        [who, id = m.id](const environment& env) { return find_own(env, who, id); });
  }

  task<download> open(open_download m) {
    const principal who = co_await authorize(m.from, action::download);
    const auto try_opening = [&] {
      return attempt(
          run_for(who.tenant, actors().openings,
                  [who, id = m.id](const environment& env) { return open_ready(env, who, id); }));
    };
    result<download> found = co_await try_opening();
    // Only one request at a time searches for the content, since content that has come back must be
    // hashed.
    if (found.is(errc::content_conflict) && being_searched_for_.insert(m.id).second) {
      const result<> updated = co_await attempt(record_moved_content(m.id));
      being_searched_for_.erase(m.id);
      if (!updated.is(errc::stale_token)) updated.value();
      found = co_await try_opening();
    }
    if (found.is(errc::content_conflict))
      fail(errc::unavailable, "The content is being looked for. Try again.");
    co_return std::move(found).value();
  }

  task<> record_moved_content(upload_id id) {
    snapshot row = co_await load(id);
    if (was_published(*row)) row = co_await look_for_published(*this, row);
    if (has_ended(*row)) fail_gone(*row);
  }

  task<> cancel(cancel_upload m) {
    const principal who = co_await authorize(m.from, action::cancel);
    if (env().hooks != nullptr && env().hooks->guards_termination())
      co_await run_for(who.tenant, actors().hooks,
                       [who, m, asked_at = env().steady_now()](const environment& env) {
                         expect_short_wait(env, asked_at);
                         const snapshot row = find_own(env, who, m.id);
                         if (!has_ended(*row)) env.hooks->before_terminate(m.from, *row);
                       });
    co_await to_session(who, m.id, m);
  }

  /// Creates an upload. It authorizes and calls the hook first, then checks quota, then free space
  /// (C1). It makes the row before the staged file (C2).
  task<opened> create(create_upload m) {
    const principal who = co_await authorize(m.from, action::write);
    const auto proposal = std::make_shared<upload>(propose_upload(m, who, env()));
    limit_rate(who);
    if (!proposal->parts.empty())
      add_parts(*proposal, co_await find_parts(who.tenant, proposal->parts), who, limits());
    // An imported upload keeps its id and skips the hook, since the application admitted it in
    // another server.
    std::shared_ptr<const hook_reply> reply;
    if (!m.id) reply = co_await consult_hook(m.from, proposal);
    complete_proposal(*proposal, who);
    const result<snapshot> made = co_await attempt(reserve(proposal, who, m.write.has_value()));
    snapshot row;
    if (made.is(errc::duplicate)) row = co_await first_with_key(proposal);
    const bool is_new = !row && made.value()->id == proposal->id;
    if (!row) row = made.value();
    opened answer = co_await (is_new ? begin(who, row, m.write) : repeat(who, proposal, row, m));
    answer.reply = reply;
    co_return answer;
  }

  void limit_rate(const principal& who) {
    const std::uint32_t rate =
        who.tenant == anonymous_tenant ? limits().anonymous_creation_rate : limits().creation_rate;
    if (!creations_.allow(who.tenant, rate, env().steady_now()))
      fail(errc::rate_limited,
           "The tenant may create " + std::to_string(rate) + " uploads a second.");
  }

  task<std::shared_ptr<const hook_reply>> consult_hook(const caller& from,
                                                       std::shared_ptr<upload> proposal) {
    if (env().hooks == nullptr) co_return nullptr;
    auto reply =
        co_await run_for(proposal->tenant, actors().hooks,
                         [from, proposal, asked_at = env().steady_now()](const environment& env) {
                           expect_short_wait(env, asked_at);
                           return env.hooks->before_create(from, *proposal);
                         });
    expect_metadata_fits(*proposal, limits());
    co_return reply;
  }

  task<snapshot> reserve(snapshot proposal, const principal& who, bool writes) {
    const write_priority::claim priority(proposal->length);
    const auto create = [&times = limits().times, proposal, writes](upload& row, timestamp now) {
      row = *proposal;
      rules::create(row, now, times);
      if (writes) rules::renew(row, now, times, row.token, false);
    };
    change wanted{
        .id = proposal->id,
        .creates = true,
        .rule = create,
        .grant_count = who.granted ? std::optional(who.granted->max_count) : std::nullopt,
        .grant_expires_at = who.granted ? std::optional(who.granted->expires_at) : std::nullopt};
    co_return co_await ask(actors().changes.get(), std::move(wanted));
  }

  /// Finds the upload that has the proposal's id and idempotency key, since a hook may give a
  /// repeated request the same id as the first. Null if there is none.
  pending<snapshot> first_with_key(snapshot proposal) {
    return run_for(proposal->tenant, actors().lookups, [proposal](const environment& env) {
      const snapshot row = env.metadata.find(proposal->id);
      const bool same = row && row->tenant == proposal->tenant && row->owner == proposal->owner &&
                        !row->idempotency_key.empty() &&
                        row->idempotency_key == proposal->idempotency_key;
      return same ? row : nullptr;
    });
  }

  task<opened> begin(principal who, snapshot row, std::optional<write_intent> intent) {
    session_start start{.row = row, .intent = std::move(intent)};
    if (row->kind != upload_kind::concatenation) start.writer = co_await make_staging(row);
    note(probe::created, row->id);
    result<opened> begun = co_await attempt(to_session(std::move(who), row->id, std::move(start)));
    if (begun.is(errc::overloaded) || begun.is(errc::draining))
      (void)co_await attempt(withdraw(row));
    co_return std::move(begun).value();
  }

  /// Cancels a new upload that no session accepted, since its client will never learn its URL.
  task<> withdraw(snapshot made) {
    snapshot claimed =
        co_await commit(made->id, [&times = limits().times, made](upload& row, timestamp now) {
          cancel_untouched(row, *made, now, times);
        });
    co_await ask(actors().cleaner.get(), purge_request{std::move(claimed)});
  }

  task<std::shared_ptr<content_writer>> make_staging(snapshot row) {
    const auto writer =
        co_await attempt(run_for(row->tenant, actors().openings, [row](const environment& env) {
          return std::shared_ptr(env.content.open_writer(*row));
        }));
    if (!writer) {
      const result<> undone = co_await attempt(compensate(row));
      note(undone ? probe::creation_compensated : probe::compensation_failed, row->id,
           describe(undone ? writer.error() : undone.error()));
    }
    co_return writer.value();
  }

  /// Cancels a new upload whose staged file could not be made, and frees its quota without using
  /// the storage (C2). If this fails too, the cleaner frees the quota when the upload expires.
  task<> compensate(snapshot made) {
    co_await commit(made->id, [&times = limits().times, made](upload& row, timestamp now) {
      cancel_untouched(row, *made, now, times);
      rules::finish_cleanup(row, now, times, row.token);
    });
  }

  /// Answers a repeated request with the upload that already has its idempotency key.
  task<opened> repeat(principal who, snapshot proposal, snapshot first, const create_upload& m) {
    expect_repeat(*proposal, *first, who);
    const snapshot row = co_await to_session(who, first->id, query_offset{});
    if (!m.write || row->offset > 0 || is_complete(*row)) co_return opened{.row = row};
    co_return co_await to_session(who, row->id, acquire_writer{.offset = 0, .intent = *m.write});
  }

  rate_limiter creations_;
  std::set<upload_id> being_searched_for_;
};

}  // namespace

admission_actor spawn_admission(caf::actor_system& system, std::shared_ptr<actor_registry> others) {
  return spawn_actor<admission_actor, admission>(system, std::move(others));
}

}  // namespace berth
