#include "tests/simulation/model.hpp"

#include <algorithm>
#include <utility>

#include "persistence/metadata/accounts.hpp"
#include "persistence/metadata/outbox.hpp"

namespace berth::testing {
namespace {

/// One transaction may take several steps, but PUBLISHING is always committed on its own.
bool may_follow(upload_state from, upload_state to) {
  using enum upload_state;
  switch (from) {
    case uploading:
      return to != ready && to != deleted;
    case verifying:
      return to != ready && to != deleted && to != uploading && to != held;
    case publishing:
      return to == ready || to == lost || to == deleted;
    case ready:
      return to == deleted;
    case held:
    case conflict:
      return to == cancelled || to == expired;
    default:
      return false;
  }
}

std::optional<event_kind> event_for(upload_state state) {
  static const std::map<upload_state, event_kind> events{
      {upload_state::ready, event_kind::finished},
      {upload_state::cancelled, event_kind::terminated},
      {upload_state::deleted, event_kind::terminated},
      {upload_state::rejected, event_kind::rejected},
      {upload_state::expired, event_kind::expired},
      {upload_state::lost, event_kind::lost}};
  const auto found = events.find(state);
  return found == events.end() ? std::nullopt : std::optional(found->second);
}

usage charge_for(const modelled_upload& known) {
  if (!known.row || known.row->purged || known.was(upload_state::conflict)) return {};
  return {.bytes = static_cast<std::int64_t>(known.row->reserved),
          .open_uploads = known.row->state <= upload_state::publishing ? 1 : 0};
}

std::string summary_of(const upload& row) {
  std::string text =
      fmt::format("{} token {} offset {}/{} reserved {}", name_of(row.state), number_of(row.token),
                  row.offset, row.length ? std::to_string(*row.length) : "?", row.reserved);
  for (const segment& each : row.staged.segments)
    text +=
        fmt::format(" [{}:{}{}]", number_of(each.token), each.length, each.sealed ? " sealed" : "");
  if (row.writing) text += " writing";
  if (row.pins > 0) text += " pinned";
  if (row.recovery) text += row.recovery->parked ? " parked" : " queued";
  if (row.purged) text += " purged";
  if (row.outcome) text += ": " + row.outcome->reason;
  return text;
}

}  // namespace

void model::before_commit(process_id author, const upload_id& id) {
  author_ = author;
  log_.introduce(id);
  changing_.insert(id);
}

std::vector<snapshot> model::after_commit() {
  ++log_.report.commits;
  std::vector<snapshot> entered;
  std::map<std::string, std::pair<usage, usage>> before_and_peak;
  for (const upload_id& id : std::exchange(changing_, {})) {
    const snapshot after = cluster_.metadata->find(id);
    if (!after) continue;
    const usage used = usage_by(after->tenant);
    usage& peak = before_and_peak.try_emplace(after->tenant, used, used).first->second.second;
    modelled_upload& known = uploads_[id];
    const usage charged = charge_for(known);
    if (follow(known, after)) entered.push_back(after);
    peak.bytes += std::max<std::int64_t>(0, charge_for(known).bytes - charged.bytes);
    peak.open_uploads += charge_for(known).open_uploads > charged.open_uploads ? 1 : 0;
  }
  for (const auto& [tenant, both] : before_and_peak) check_quota(tenant, both.first, both.second);
  return entered;
}

bool model::follow(modelled_upload& known, const snapshot& after) {
  const snapshot before = std::exchange(known.row, after);
  if (before && *before == *after) return false;
  if (log_.is_tracing()) log_.trace("commit {} {}", after->id.text(), summary_of(*after));
  const bool entered = known.visited.insert(after->state).second;
  if (before) {
    check_progress(known, *before, *after);
    check_transition(known, *before, *after);
    check_author(known, *before, *after);
  } else {
    log_.expect(!denied_.contains(after->metadata.encoded()), "C1: a denial left a row", after->id);
    known.last_byte_at = after->created_at;
    known.events.push_back(event_kind::created);
  }
  if (!before || after->token > before->token) known.holder = author_;
  if (const auto event = event_for(after->state); event && entered) known.events.push_back(*event);
  // A conflict frees the quota. Its cancellation may share the transaction.
  const bool conflicted = after->outcome && after->outcome->code == errc::content_conflict;
  log_.expect(conflicted || after->reserved >= std::max(after->offset, after->length.value_or(0)),
              "quota: an upload holds more than it reserved", after->id);
  check_storage(known);
  return entered;
}

void model::check_author(const modelled_upload& known, const upload& before, const upload& after) {
  if (author_ == known.holder || author_ == process_id::none) return;
  const bool is_claim = after.state == upload_state::cancelled ||
                        after.state == upload_state::deleted ||
                        after.state == upload_state::expired;
  // Anyone may pin a part, put off its expiry, or raise the token. All else is the holder's.
  upload pinned = before;
  pinned.pins = after.pins;
  pinned.pinned_until = after.pinned_until;
  if (before.kind != upload_kind::plain)
    pinned.expires_at = std::max(before.expires_at, after.expires_at);
  const bool is_allowed =
      after.token == before.token
          ? after == pinned
          : after.offset == before.offset && (after.state == before.state || is_claim);
  log_.expect(is_allowed, "C3: a node changed an upload under a stale token", after.id);
}

void model::check_progress(modelled_upload& known, const upload& before, const upload& after) {
  const auto expect = [&](bool holds, const char* rule) { log_.expect(holds, rule, after.id); };
  expect(after.token >= before.token, "C3: the token fell");
  expect(after.offset >= before.offset, "C10: the offset fell");
  if (after.kind == upload_kind::concatenation) {
    if (after.digest.empty() || !before.digest.empty()) return;
    for (const upload_id& part : after.parts) {
      expect(at(part).was(upload_state::held), "C5: an unfinished part was concatenated");
      known.content += at(part).content;
    }
  } else if (after.offset > before.offset) {
    expect(!has_ended(before), "C9: bytes were committed after a claim");
    expect(before.token > known.fenced, "C3: a writer moved the offset that a probe had told");
    const modelled_writer& writer = known.writers[before.token];
    const std::uint64_t end = writer.start + writer.sent.size();
    if (before.offset < writer.start || after.offset > end)
      return expect(false, "C3: bytes were committed that the token's holder did not send");
    expect(!writer.has_checksum || (writer.vouched && after.offset == end),
           "C5: bytes were committed before their checksum was met");
    known.content.append(writer.sent, before.offset - writer.start, after.offset - before.offset);
    known.last_byte_at = after.updated_at;
  }
  if (after.purged || (after.offset == before.offset && after.digest == before.digest)) return;
  const std::string digest =
      after.digest.empty() ? running_digest(after.digest_state).value() : after.digest;
  expect(digest == sha256(known.content), "C5: the digest is not that of the bytes received");
}

void model::check_transition(modelled_upload& known, const upload& before, const upload& after) {
  const auto expect = [&](bool holds, const char* rule) { log_.expect(holds, rule, after.id); };
  expect(!after.recovery || !after.recovery->parked || is_damaged(known),
         "C12: recovery parked a sound upload");
  expect(!after.purged || has_ended(after), "C9: an upload was purged without a claim");
  if (after.state == before.state) return;
  expect(may_follow(before.state, after.state), "C6: the lifecycle does not allow this step");
  if (has_ended(after)) expect(after.token > before.token, "C9: a claim kept the writer's token");
  if (after.kind == upload_kind::part && !after.digest.empty())
    known.visited.insert(upload_state::held);
  if (after.state == upload_state::deleted && known.visited.insert(upload_state::ready).second)
    known.events.push_back(event_kind::finished);
  check_verdict(known, before, after);
}

void model::check_verdict(const modelled_upload& known, const upload& before, const upload& after) {
  const auto expect = [&](bool holds, const char* rule) { log_.expect(holds, rule, after.id); };
  const bool digest_fits = after.client_digest.empty() || after.client_digest == after.digest;
  const lifetimes& times = plan_.limits.times;
  switch (after.state) {
    case upload_state::held:
    case upload_state::publishing:
      expect(after.length == known.content.size(), "C5: approved without its declared length");
      expect(digest_fits, "C5: approved against the client's digest");
      expect(after.state == upload_state::held || known.approved || !plan_.has_check,
             "C6: approved without the check");
      break;
    case upload_state::conflict:
      expect(is_damaged(known), "C10: sound content is in conflict");
      break;
    case upload_state::lost:
      expect(known.abandoned || (before.state == upload_state::publishing && is_damaged(known)),
             "C10: sound content is lost");
      break;
    case upload_state::rejected:
      expect(known.refused || after.kind == upload_kind::concatenation ||
                 (!after.client_digest.empty() && after.client_digest != sha256(known.content)),
             "C5: rejected for no reason");
      break;
    case upload_state::cancelled:
    case upload_state::deleted:
      expect(known.cancel_asked || !known.announced, "C9: cancelled though nobody asked");
      break;
    case upload_state::expired:
      expect(after.updated_at >=
                 known.last_byte_at + (before.offset == 0 ? times.unstarted : times.idle),
             "C9: expired early");
      break;
    default:
      break;
  }
}

// Each commit is compared with the least that a power cut at that moment would leave.
void model::check_storage(const modelled_upload& known) {
  const upload& row = *known.row;
  const auto expect = [&](bool holds, const char* rule) { log_.expect(holds, rule, row.id); };
  const std::string published = simulated_cluster::published_path(row.id);
  const bool is_journaled = !has_ended(row) && is_in_journal(known);
  for (const auto view : {&simulated_disk::visible, &simulated_disk::durable}) {
    if (is_journaled && (awaits_replay_ || view == &simulated_disk::durable)) continue;
    const auto file = [&](const std::string& path) { return (cluster_.disk.*view)(path); };
    const auto holds_all = [&](const std::string& path) {
      return file(path) != nullptr && *file(path) == known.content;
    };
    if (row.state == upload_state::ready) {
      expect(holds_all(published), "C11: READY content is not durably what was sent");
    } else if (row.purged) {
      expect(file(published) == nullptr, "C12: purged content is not durably gone");
    } else if (known.is_over() || is_damaged(known)) {
      return;
    } else if (row.approved_source) {
      const std::string source =
          simulated_cluster::segment_path(row.id, row.approved_source->token);
      expect(holds_all(source + "-whole") || holds_all(source) || holds_all(published),
             "C10: the source is not durable");
    } else {
      std::string staged;
      for (const segment& each : row.staged.segments) {
        const std::string path = simulated_cluster::segment_path(row.id, each.token);
        const std::string* found = file(path);
        if (found == nullptr) return expect(false, "C10: a committed segment has no durable name");
        expect(
            each.sealed || row.writing ||
                (found->size() == each.length && (is_journaled || cluster_.disk.is_synced(path))),
            "C4: a released segment does not durably have its recorded length");
        staged.append(*found, 0, each.length);
      }
      expect(staged == known.content, "C10: committed bytes are not durable");
    }
  }
}

void model::check_quota(const std::string& tenant, const usage& before, const usage& peak) {
  peaks_.push_back({.tenant = tenant, .used = peak});
  const usage used = usage_by(tenant);
  const quota& limit = plan_.tenant_quota;
  log_.expect(std::cmp_less_equal(used.bytes, limit.bytes.value_or(unlimited)) &&
                  std::cmp_less_equal(used.open_uploads, limit.open_uploads.value_or(unlimited)),
              "quota: a tenant is over its limit");
  if (used == before) return;
  const usage recorded = accounts(*cluster_.sound_database).tenant(tenant).used;
  log_.expect(recorded.bytes == used.bytes && recorded.open_uploads == used.open_uploads,
              "quota: the account is not the sum of its uploads");
}

usage model::usage_by(const std::string& tenant) const {
  usage sum;
  for (const auto& [id, known] : uploads_) {
    if (!known.row || known.row->tenant != tenant) continue;
    sum.bytes += charge_for(known).bytes;
    sum.open_uploads += charge_for(known).open_uploads;
  }
  return sum;
}

bool model::is_damaged(const modelled_upload& known) const {
  return known.damaged || std::ranges::any_of(known.row->parts, [&](const upload_id& part) {
           return uploads_.at(part).damaged;
         });
}

void model::before_disk_call(disk_call call, const std::string& path) {
  if (path.starts_with(simulated_cluster::journal_directory)) {
    // A trim ends with this sync, and what it has removed must be durable without the journal.
    if (call == disk_call::sync_directory) check_all_storage();
    return;
  }
  if (call != disk_call::create && call != disk_call::write && call != disk_call::truncate &&
      call != disk_call::rename)
    return;
  const std::string name = path.substr(path.rfind('/') + 1);
  const auto found =
      uploads_.find(upload_id::parse(name.substr(0, name.rfind('.'))).value_or(upload_id{}));
  if (found == uploads_.end()) return log_.expect(false, "C2: a file was made before its row");
  auto& [id, known] = *found;
  log_.expect(!ended_before_start_.contains(id), "C9: a start wrote an ended upload's file", id);
  if (call == disk_call::rename) {
    log_.expect(known.was(upload_state::publishing), "C6: published before the approval", id);
    if (!known.published_under) known.published_under = known.row->token;
  } else if (known.misfit) {
    log_.expect(path != simulated_cluster::segment_path(id, known.misfit->token),
                "C4: a segment of the wrong length was changed", id);
  }
}

void model::check_all_storage() {
  for (const auto& [id, known] : uploads_) check_storage(known);
}

void model::after_power_cut() {
  awaits_replay_ = true;
  check_all_storage();
}

void model::before_start() {
  for (const auto& [id, known] : uploads_)
    if (plan_.limits.single_node && has_ended(*known.row)) ended_before_start_.insert(id);
}

void model::after_start() {
  ended_before_start_.clear();
  awaits_replay_ = false;
  check_all_storage();
}

bool model::is_in_journal(const modelled_upload& known) const {
  const upload& row = *known.row;
  if (!plan_.limits.single_node || row.staged.segments.empty()) return false;
  const std::string record =
      fmt::format("{}.{} {}\n{}", row.id.text(), number_of(row.staged.segments.front().token),
                  known.content.size(), known.content);
  const std::string folder(simulated_cluster::journal_directory);
  return std::ranges::any_of(cluster_.disk.paths_in(folder), [&](const std::string& path) {
    const std::string* durable = cluster_.disk.durable(path);
    return durable != nullptr && durable->contains(record);
  });
}

void model::examined(const upload& row, const std::string& content) {
  const modelled_upload& known = at(row.id);
  log_.expect(content == known.content || is_damaged(known) || known.is_over(),
              "C6: the check saw other bytes than were sent", row.id);
}

void model::delivered(const std::string& event_id, event_kind kind, const upload_id& id) {
  if (!delivered_.insert(event_id).second || kind == event_kind::received) return;
  std::deque<event_kind>& due = at(id).events;
  log_.expect(!due.empty() && due.front() == kind, "events: one is invented or out of order", id);
  if (!due.empty()) due.pop_front();
}

std::string_view model::unrest() {
  std::map<std::string, std::string> expected;
  for (const auto& [id, known] : uploads_) {
    if (known.row->state == upload_state::ready)
      expected[simulated_cluster::published_path(id)] = known.content;
    else if (!known.row->purged)
      return "C12: an upload reaches no final state";
    if (plan_.has_outbox && !known.events.empty()) return "events: one is never delivered";
  }
  for (const auto& [id, known] : uploads_)
    if (known.row->purged == (cluster_.metadata->find(id) != nullptr))
      return known.row->purged ? "C12: a row is never forgotten" : "C10: a READY row is gone";
  std::map<std::string, std::string> files = cluster_.disk.files();
  files.erase("/store/store-id");
  if (files != expected) return "C12: the disk does not hold exactly the READY uploads";
  if (outbox(*cluster_.sound_database).backlog().depth > 0)
    return "events: the outbox never empties";
  for (const tenant_account& each : accounts(*cluster_.sound_database).tenants("", 100))
    if (each.used != usage_by(each.name)) return "C12: quota or space has leaked";
  return {};
}

}  // namespace berth::testing
