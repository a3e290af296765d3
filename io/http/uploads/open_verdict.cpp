#include "io/http/uploads/open_verdict.hpp"

#include <algorithm>

#include "io/http/text.hpp"
#include "io/http/uploads/admission.hpp"

namespace berth::http {
namespace {

/// Such a client was told the offset of all its bytes before it gave their length.
bool was_closed_without_bytes(const upload& row) {
  return std::ranges::any_of(row.history.entries(), [](const history_entry& entry) {
    return entry.event == closed_without_bytes;
  });
}

}  // namespace

bool waits_for_verdict(const exchange& current) {
  for (std::string_view wishes = current.header("Prefer").value_or(""); !wishes.empty();)
    if (equals_ignoring_case(take_until(wishes, ','), "respond-async")) return false;
  return true;
}

awaitable<std::optional<resumption>> find_resumption(exchange& current) {
  if (!waits_for_verdict(current)) co_return std::nullopt;
  const result<snapshot> found = co_await ask_inspect(current);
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

awaitable<void> hold_until_verdict(exchange& current) {
  const std::optional<error>& cause = current.answer.cause;
  if (!cause || cause->code != errc::verifying || !waits_for_verdict(current)) co_return;
  const deadline limit = deadline_in(current.home().settings.longest_verification);
  // nginx must pass each blank on at once, or a balancer in front of it sees silence.
  current.answer.headers.emplace_back("X-Accel-Buffering", "no");
  co_await current.send_open_answer();
  while (!current.is_abandoned() && !has_passed(limit)) {
    const result<snapshot> seen = co_await ask_offset(current);
    if (!seen.is(errc::verifying)) break;
    if (!co_await current.link().write_all(" ")) current.abandon();
  }
}

}  // namespace berth::http
