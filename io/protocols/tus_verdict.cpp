#include "io/protocols/tus_verdict.hpp"

#include "io/protocols/admission.hpp"

namespace berth::protocols {
namespace {

/// Whether the last request gave only the length. Its client already knows the full offset.
bool was_closed_without_bytes(const upload& row) {
  return std::ranges::any_of(row.history.entries(), [](const history_entry& entry) {
    return entry.event == closed_without_bytes;
  });
}

/// Whether berth holds the answer until the verdict. `Prefer: respond-async` turns that off.
bool waits_for_verdict(const stream& current) {
  return !list_contains(current.header("Prefer").value_or(""), "respond-async");
}

}  // namespace

task<std::optional<resumption>> find_resumption(stream& current) {
  if (!waits_for_verdict(current)) co_return std::nullopt;
  const result<snapshot> found = co_await ask_about<inspect_upload>(current);
  if (!found) co_return std::nullopt;
  const snapshot& row = found.value();
  if (row->kind != upload_kind::plain || row->offset == 0 || row->length != row->offset)
    co_return std::nullopt;
  // Bytes with a wrong digest were damaged on their way, and are worth sending again.
  const bool is_rejected =
      row->state == upload_state::rejected && row->outcome && row->outcome->code == errc::rejected;
  if (!is_rejected && (!is_finishing(*row) || is_ambiguous(*row))) co_return std::nullopt;
  if (!was_closed_without_bytes(*row)) co_return resumption{row, row->offset - 1, row->length};
  // An offset never falls, and the full one is not shown while the verdict is open (C7).
  if (is_rejected) co_return resumption{row, row->offset, std::nullopt};
  co_return std::nullopt;
}

task<> hold_until_verdict(stream& current) {
  const std::optional<error>& cause = current.answer.cause;
  if (!cause || cause->code != errc::verifying || !waits_for_verdict(current)) co_return;
  const deadline limit = deadline_in(current.settings().longest_verification);
  // nginx must forward each space at once, or a load balancer in front of it times out.
  current.add_header("X-Accel-Buffering", "no");
  co_await current.send_open_answer();
  while (!current.is_aborted() && !has_passed(limit)) {
    const result<snapshot> seen = co_await ask_about<query_offset>(current);
    if (!seen.is(errc::verifying)) break;
    co_await current.send_more(" ");
  }
}

}  // namespace berth::protocols
