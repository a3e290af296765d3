#include "io/protocols/write_body.hpp"

#include "io/protocols/admission.hpp"
#include "io/protocols/upload_headers.hpp"

namespace berth::protocols {
namespace {

constexpr std::size_t max_unanswered_bytes = append_window_bytes / 4 * 3;
/// How often a long body gets a progress report. Each report costs a sync.
constexpr duration progress_interval = std::chrono::seconds{2};

/// What the session has said so far. Answers may come after the request has ended.
struct write_state {
  std::size_t unanswered_bytes = 0;
  /// The session has ended the lease.
  bool refused = false;
  std::unique_ptr<error> cause;
  bool awaits_progress = false;
  std::optional<std::uint64_t> durable_offset;

  template <class Value>
  void keep_first_error(const result<Value>& answer) {
    if (answer || std::exchange(refused, true)) return;
    cause = std::make_unique<error>(answer.error());
  }
  bool is_full() const { return unanswered_bytes >= max_unanswered_bytes && !refused; }
};

void send_append(waiter& request, const opened& lease, const std::shared_ptr<write_state>& state,
                 bytes content) {
  const std::size_t size = content.view.size();
  state->unanswered_bytes += size;
  call(lease.writer, append_bytes{lease.row->token, std::move(content)},
       [self = request.shared_from_this(), state, size](result<> answer) {
         self->notify([state, size, answer = std::move(answer)] {
           const bool was_full = state->is_full();
           state->unanswered_bytes -= size;
           state->keep_first_error(answer);
           return was_full || state->refused;
         });
       });
}

void request_progress(waiter& request, const opened& lease,
                      const std::shared_ptr<write_state>& state) {
  state->awaits_progress = true;
  call(lease.writer, renew_lease{lease.row->token},
       [self = request.shared_from_this(), state](result<snapshot> answer) {
         self->notify([state, answer = std::move(answer)] {
           state->awaits_progress = false;
           state->keep_first_error(answer);
           if (answer) state->durable_offset = answer.value()->offset;
           return state->refused;
         });
       });
}

task<> report_progress(stream& current, std::uint64_t offset) {
  return current.send_interim(104, {{"Upload-Offset", std::to_string(offset)}});
}

/// Sends the body to the session. It returns without waiting for the answers to the last appends.
task<> append_body(stream& current, const opened& lease, bool reports_progress) {
  const auto state = std::make_shared<write_state>();
  current.place_body_at(lease.row->offset);
  deadline next_report = deadline_in(progress_interval);
  while (!current.body_finished() && !state->refused) {
    bytes content = co_await current.read_body(state->refused);
    if (!content.view.empty()) send_append(current.waiter(), lease, state, std::move(content));
    if (current.body_finished()) break;
    if (const auto offset = std::exchange(state->durable_offset, std::nullopt))
      co_await report_progress(current, *offset);
    if (reports_progress && !state->awaits_progress && has_passed(next_report)) {
      request_progress(current.waiter(), lease, state);
      next_report = deadline_in(progress_interval);
    }
    while (state->is_full()) co_await current.waiter().pause();
  }
  if (state->refused) throw failure(*state->cause);
}

/// An upload that has all its bytes gives no writer, and accepts only an empty body.
task<result<snapshot>> expect_empty_body(stream& current, snapshot row) {
  if (co_await current.body_is_empty()) co_return row;
  fail(errc::already_complete, "The upload has all its bytes.");
}

}  // namespace

task<result<snapshot>> write_body(stream& current, opened lease, write_terms terms) {
  current.tenant = lease.row->tenant;
  release_writer last{.token = lease.row->token};
  try {
    if (!lease.writer) co_return co_await expect_empty_body(current, lease.row);
    co_await append_body(current, lease, terms.reports_progress);
    last = parse_release(current, last.token, terms.how);
  } catch (...) {
    current.answer = current_problem();
    last.how = current.body_broke_off() ? ending::cut : ending::discard;
  }
  result<snapshot> released;
  if (lease.writer) released = co_await ask(current, lease.writer, std::move(last));
  if (current.answer.cause) co_return *current.answer.cause;
  if (!released) current.answer = problem(released.error());
  co_return released;
}

}  // namespace berth::protocols
