#include "io/http/uploads/feed.hpp"

#include "actors/runtime/call.hpp"
#include "io/http/problem.hpp"
#include "io/http/uploads/statements.hpp"

namespace berth::http {
namespace {

constexpr std::size_t max_unanswered_bytes = append_window_bytes / 4 * 3;
/// Each report costs a sync.
constexpr duration progress_interval = std::chrono::seconds{2};

/// What the session has said so far. Answers may come after the request has ended.
struct feed_state {
  std::size_t unanswered_bytes = 0;
  /// The session has ended the lease.
  bool refused = false;
  std::unique_ptr<error> cause;
  bool awaits_progress = false;
  std::optional<std::uint64_t> durable_offset;

  template <class Value>
  void note(const result<Value>& answer) {
    if (answer || std::exchange(refused, true)) return;
    cause = std::make_unique<error>(answer.error());
  }
  bool is_full() const { return unanswered_bytes >= max_unanswered_bytes && !refused; }
};

void send_append(connection& link, const opened& lease, const std::shared_ptr<feed_state>& state,
                 bytes content) {
  const std::size_t size = content.view.size();
  state->unanswered_bytes += size;
  call(lease.writer, append_bytes{lease.row->token, std::move(content)},
       [self = link.shared_from_this(), state, size](result<> answer) {
         self->notify([state, size, answer = std::move(answer)] {
           const bool was_full = state->is_full();
           state->unanswered_bytes -= size;
           state->note(answer);
           return was_full || state->refused;
         });
       });
}

void request_progress(connection& link, const opened& lease,
                      const std::shared_ptr<feed_state>& state) {
  state->awaits_progress = true;
  call(lease.writer, renew_lease{lease.row->token},
       [self = link.shared_from_this(), state](result<snapshot> answer) {
         self->notify([state, answer = std::move(answer)] {
           state->awaits_progress = false;
           state->note(answer);
           if (answer) state->durable_offset = answer.value()->offset;
           return state->refused;
         });
       });
}

awaitable<void> report_progress(exchange& current, feed_state& state) {
  const std::uint64_t offset = std::exchange(state.durable_offset, std::nullopt).value_or(0);
  return current.send_interim(104, {{"Upload-Offset", std::to_string(offset)}});
}

/// Ends with the body, and does not wait for the last answers.
awaitable<void> pump_body(exchange& current, const opened& lease, bool reports_progress) {
  const auto state = std::make_shared<feed_state>();
  current.place_body_at(lease.row->offset);
  deadline next_report = deadline_in(progress_interval);
  while (!current.body_finished() && !state->refused) {
    bytes content = co_await current.read_body(state->refused);
    if (!content.view.empty()) send_append(current.link(), lease, state, std::move(content));
    if (current.body_finished()) break;
    if (state->durable_offset) co_await report_progress(current, *state);
    if (reports_progress && !state->awaits_progress && has_passed(next_report)) {
      request_progress(current.link(), lease, state);
      next_report = deadline_in(progress_interval);
    }
    while (state->is_full()) co_await current.link().pause();
  }
  if (state->refused) throw failure(*state->cause);
}

awaitable<result<snapshot>> release(exchange& current, const opened& lease,
                                    release_writer message) {
  return outcome_of<result<snapshot>>(current.link(),
                                      [&lease, message = std::move(message)](auto then) mutable {
                                        call(lease.writer, std::move(message), std::move(then));
                                      });
}

/// An upload that gives no writer takes only an empty body.
awaitable<result<snapshot>> feed_nothing(exchange& current, snapshot row) {
  if (co_await current.body_is_empty()) co_return row;
  fail(errc::already_complete, "The upload has all its bytes.");
}

void set_problem(exchange& current, const error* cause) {
  current.answer = cause != nullptr ? problem(*cause) : current_problem();
}

}  // namespace

awaitable<result<snapshot>> feed_body(exchange& current, opened lease, feed_terms terms) {
  release_writer last{.token = lease.row->token};
  try {
    if (!lease.writer) co_return co_await feed_nothing(current, lease.row);
    co_await pump_body(current, lease, terms.reports_progress);
    last = stated_release(current, last.token, terms.how);
  } catch (...) {
    set_problem(current, nullptr);
    last.how = current.body_broke_off() ? ending::cut : ending::discard;
  }
  result<snapshot> released;
  if (lease.writer) released = co_await release(current, lease, std::move(last));
  if (current.answer.cause) co_return *current.answer.cause;
  if (!released) set_problem(current, &released.error());
  co_return released;
}

}  // namespace berth::http
