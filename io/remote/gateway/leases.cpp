#include "io/remote/gateway/leases.hpp"

#include <algorithm>

#include "base/encoding.hpp"

namespace berth::remote {
namespace {

/// A lease's window is how many bytes its client may send before it waits for an answer. Each new
/// lease gets a share of what is left of this budget, so windows shrink as leases multiply.
constexpr std::uint64_t window_budget_bytes = 64 << 20;
constexpr std::uint64_t smallest_window_bytes = 64 << 10;

}  // namespace

lease leases::grant(const opened& upload, const std::string& key, const caf::actor_addr& holder,
                    shared_limit::slot slot) {
  const auto& row = *upload.row;
  lease granted{.upload = to_wire(row)};
  if (!upload.writer) return granted;
  auto share = (window_budget_bytes - std::min(window_budget_bytes, granted_bytes_)) / 8;
  if (row.length) share = std::min(share, *row.length - row.offset);
  granted.token = number_of(row.token);
  granted.window = std::clamp<std::uint64_t>(share, smallest_window_bytes, append_window_bytes);
  name which{row.id.text(), granted.token};
  forget(which);
  granted_bytes_ += granted.window;
  held_[which] = {.writer = upload.writer,
                  .key = key,
                  .tenant = row.tenant,
                  .holder = holder,
                  .slot = std::move(slot),
                  .window = granted.window,
                  .next_offset = row.offset,
                  .heard_at = clock::now()};
  return granted;
}

leases::entry& leases::find(const under_lease& request) {
  auto found = held_.find({request.id, request.token});
  if (found == held_.end() || found->second.ending || !same_secret(found->second.key, request.key))
    fail(errc::stale_token, "This token holds no lease. Acquire the upload again.");
  found->second.heard_at = clock::now();
  return found->second;
}

void leases::on(append& request, client_reply reply) {
  name which{request.id, request.token};
  auto& held = find(request);
  auto size = request.bytes.size();
  auto refuse = [&](errc code, std::string message) {
    drop(which, held);
    fail(code, std::move(message));
  };
  if (request.offset != held.next_offset)
    refuse(errc::offset_mismatch, "The next byte is at " + std::to_string(held.next_offset) + ".");
  if (size > max_content_bytes) refuse(errc::invalid_request, "An append carries at most 1 MiB.");
  if (held.unanswered_bytes + size > held.window)
    refuse(errc::invalid_request, "The append goes past the lease's credit window.");
  held.unanswered_bytes += size;
  held.next_offset += size;
  reply.count_received(size);
  actors_.ask(held.writer,
              append_bytes{fencing_token{request.token},
                           place_(held.tenant, std::move(request.bytes), request.offset)},
              [this, which, reply, size, end = held.next_offset](result<>& taken) mutable {
                if (!taken) {
                  forget(which);
                  return reply.refuse(taken.error());
                }
                if (auto still = held_.find(which); still != held_.end())
                  still->second.unanswered_bytes -= size;
                reply.deliver(credit{end});
              });
}

void leases::on(const renew& request, client_reply reply) {
  actors_.ask(
      find(request).writer, renew_lease{fencing_token{request.token}},
      [this, which = name{request.id, request.token}, reply](result<snapshot>& row) mutable {
        if (!row) forget(which);
        reply.deliver_status(row);
      });
}

void leases::end(const under_lease& request, release_writer how, client_reply reply) {
  auto& held = find(request);
  held.ending = true;
  how.token = fencing_token{request.token};
  actors_.ask(
      held.writer, std::move(how),
      [this, which = name{request.id, request.token}, reply](result<snapshot>& row) mutable {
        forget(which);
        reply.deliver_status(row);
      });
}

void leases::drop(const name& which, entry& held) {
  if (std::exchange(held.ending, true)) return;
  actors_.ask(held.writer, release_writer{fencing_token{which.second}, ending::cut},
              [this, which](result<snapshot>&) { forget(which); });
}

void leases::drop_held_by(const caf::actor_addr& holder) {
  for (auto& [which, held] : held_)
    if (held.holder == holder) drop(which, held);
}

void leases::drop_silent_for(duration silence) {
  auto now = clock::now();
  for (auto& [which, held] : held_) {
    // A client that is waiting for the server's answer does not count as silent.
    if (held.unanswered_bytes > 0) held.heard_at = now;
    if (now - held.heard_at >= silence) drop(which, held);
  }
}

void leases::forget(const name& which) {
  if (auto gone = held_.extract(which)) granted_bytes_ -= gone.mapped().window;
}

}  // namespace berth::remote
