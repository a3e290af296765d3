#include "tests/simulation/faults.hpp"

namespace berth::testing {
namespace {

/// The filesystem store makes its other calls under locks, where a second thread would wait.
bool lets_own_node_run(disk_call call) {
  return call == disk_call::create || call == disk_call::write || call == disk_call::truncate ||
         call == disk_call::sync || call == disk_call::rename ||
         call == disk_call::sync_file_system;
}

}  // namespace

disk_fate faults::on_disk(simulated_node& node, disk_call call, const std::string& path) {
  if (world_.is_client_reading) return disk_fate::succeeds;
  // The journal holds no lock during its calls.
  const bool is_journal = path.starts_with(simulated_cluster::journal_directory);
  inside_call(node, !lets_own_node_run(call) && !is_journal);
  if (!node.is_alive()) return disk_fate::refused;
  disk_fate fate = disk_fate::succeeds;
  if (strikes(fault::disk_error, 30))
    fate = world_.random.one_in(2) ? disk_fate::refused : disk_fate::botched;
  if ((call == disk_call::sync || call == disk_call::sync_directory ||
       call == disk_call::sync_file_system) &&
      strikes(fault::failed_sync, 4))
    fate = disk_fate::botched;
  // Few runs write to a journal, so each of them may tear a record, whatever its plan.
  if (is_journal && call == disk_call::write && !world_.calm && world_.random.one_in(5))
    fate = disk_fate::botched;
  world_.log.trace(
      "node {} {} {}{}", number_of(node), name_of(call), path,
      std::array{"", " FAULT refused", " FAULT botched"}.at(static_cast<std::size_t>(fate)));
  world_.reference.before_disk_call(call, path);
  if (call == disk_call::sync_file_system && fate == disk_fate::botched)
    world_.reference.note_lost_pages();
  if (call == disk_call::rename || call == disk_call::sync_file_system) heat_ = 3;
  // A publish may come between a trim's sync and its removal of the records.
  if (call == disk_call::sync_file_system &&
      world_.cluster.scheduler.now() < publish_delayed_until_)
    stalls_next_call_ = !world_.calm;
  // A torn record matters only if the node goes down before the next trim, so make that happen.
  if (is_journal && call == disk_call::write && fate == disk_fate::botched)
    world_.cluster.scheduler.post(process_id::none, [this, &node] { crash(node); }, duration{100});
  // Recovery has looked for a publish, and a paused node may be about to make it.
  if (call == disk_call::status && path.starts_with("/store/published/") && !pauses_.empty())
    stalls_next_call_ = !world_.calm;
  return fate;
}

database_fate faults::on_database(simulated_node& node, database_call call) {
  const timestamp now = world_.cluster.scheduler.now();
  inside_call(node, false);
  if (strikes(fault::outage, 80)) {
    outage_until_[node.process()] = now + world_.random.up_to(world_.chosen.limits.times.lease * 2);
    world_.log.trace("FAULT node {} loses the database", number_of(node));
  }
  if (outage_until_[node.process()] > now) return database_fate::refused;
  if (call == database_call::write && world_.strikes(fault::usurper, 2))
    if (const modelled_upload* known = world_.any_upload()) usurp(known->row);
  database_fate fate = database_fate::succeeds;
  if (strikes(fault::failed_commit, 12)) fate = database_fate::refused;
  if (call == database_call::write && strikes(fault::doubtful_commit, 6))
    fate = std::array{database_fate::lost, database_fate::unreported, database_fate::late}.at(
        world_.random.below(3));
  if (fate != database_fate::succeeds)
    world_.log.trace("FAULT node {} {}: {}", number_of(node),
                     call == database_call::read ? "read" : "commit", name_of(fate));
  return fate;
}

void faults::on_commit() {
  for (const snapshot& row : world_.reference.after_commit()) {
    if (row->state != upload_state::publishing) continue;
    heat_ = 2;
    if (world_.strikes(fault::slow_work, 2) &&
        world_.reference.is_in_journal(world_.reference.at(row->id))) {
      publish_delayed_until_ = world_.cluster.scheduler.now() + (2 * world_.chosen.limits.tick);
      delays_next_work_ = true;
    }
    if (world_.strikes(fault::damage, 3)) damage(world_.reference.at(row->id));
    if (caller_ != nullptr && world_.strikes(fault::pause, 2)) pause(*caller_);
  }
}

void faults::on_check(simulated_node& node, const upload& row, const std::string& content) {
  world_.reference.examined(row, content);
  inside_call(node, false);
  if (!node.is_alive() || world_.strikes(fault::check_down, 2))
    fail(errc::unavailable, "The check is down.");
  modelled_upload& known = world_.reference.at(row.id);
  if (world_.strikes(fault::check_refuses, 2)) {
    known.refused = true;
    fail(errc::rejected, "The check refuses.");
  }
  known.approved |= content == known.content;
}

receipt faults::on_event(simulated_node& node, const outbox_event& event) {
  inside_call(node, false);
  const auto perhaps_fail = [&] {
    if (!node.is_alive() || world_.strikes(fault::receiver_down, 3))
      fail(errc::unavailable, "The receiver is down.");
  };
  perhaps_fail();
  world_.log.trace("node {} delivers event {} of {}", number_of(node), static_cast<int>(event.kind),
                   event.row->id.text());
  world_.reference.delivered(event.id, event.kind, event.row->id);
  perhaps_fail();
  if (event.kind != event_kind::received || !world_.strikes(fault::cancel, 4))
    return receipt::noted;
  world_.reference.at(event.row->id).cancel_asked = true;
  return receipt::stop_upload;
}

void faults::on_probe(const simulated_node& node, probe what, const upload_id& id,
                      std::string_view detail) {
  world_.log.trace("node {} notes {} {} {}", number_of(node), name_of(what), id.text(), detail);
  ++world_.log.report.probes.at(static_cast<std::size_t>(what));
  if (what == probe::ambiguous_completion || what == probe::recovery_resumed) heat_ = 6;
}

void faults::fill_disk() {
  simulated_disk& disk = world_.cluster.disk;
  const timestamp now = world_.cluster.scheduler.now();
  if (now < disk_full_until_) return;
  disk.set_capacity(std::uint64_t{1} << 30);
  if (!world_.strikes(fault::full_disk, 4)) return;
  const std::uint64_t left =
      world_.random.one_in(2) ? 0 : world_.random.below(40 * world_.chosen.unit_bytes);
  world_.log.trace("FAULT the disk has {} bytes left", left);
  disk.set_capacity(disk.used() + left);
  disk_full_until_ = now + world_.random.up_to(std::chrono::seconds{4});
}

void faults::damage(modelled_upload& known) {
  const upload& row = *known.row;
  simulated_disk& disk = world_.cluster.disk;
  if (known.damaged || world_.cluster.database.has_late_commit() || stalls_ > 0) return;
  if (row.state == upload_state::publishing && !known.published_under && row.approved_source) {
    const std::string source = simulated_cluster::segment_path(row.id, row.approved_source->token);
    const bool squats = world_.random.one_in(2) && !world_.reference.is_in_journal(known);
    world_.log.trace("FAULT {} {}", row.id.text(), squats ? "has its name taken" : "vanishes");
    known.damaged = true;
    if (squats) return disk.overwrite(simulated_cluster::published_path(row.id), "Squatter");
    disk.erase(source);
    return disk.erase(source + "-whole");
  }
  const bool is_idle = row.state == upload_state::held ||
                       (row.state == upload_state::uploading && !row.writing && !is_finishing(row));
  if (!is_idle || row.pins > 0 || row.offset == 0 || world_.reference.is_in_journal(known)) return;
  const segment& last = row.staged.segments.back();
  const std::string path = simulated_cluster::segment_path(row.id, last.token);
  std::string content = *disk.visible(path);
  const std::uint64_t how = world_.random.below(3);
  if (last.length == 0) return;
  if (how == 0) content.resize(last.length - 1);
  if (how == 1) content.push_back('#');
  if (how == 2) content.front() = '#';
  world_.log.trace("FAULT {} is changed to '{:.60}'", path, content);
  known.damaged = true;
  if (how != 2 && !last.sealed) known.misfit = last;
  disk.overwrite(path, content);
}

void faults::operate(modelled_upload& known, bool abandon) {
  const upload_id id = known.row->id;
  world_.log.trace("an operator {} {}", abandon ? "abandons" : "retries", id.text());
  known.abandoned |= abandon;
  change_row(id, [abandon](upload& row, timestamp now) {
    (abandon ? rules::abandon_recovery : rules::retry_recovery)(row, now, "an operator");
  });
}

void faults::usurp(snapshot row) {
  if (world_.chosen.limits.single_node || (!row->writing && !is_finishing(*row))) return;
  world_.log.trace("FAULT the token of {} is taken", row->id.text());
  change_row(row->id, [this](upload& locked, timestamp now) {
    if (!is_finishing(locked)) return rules::fence(locked, now);
    rules::adopt(locked, now, world_.chosen.limits.times, true);
  });
}

void faults::change_row(const upload_id& id, const std::function<void(upload&, timestamp)>& rule) {
  const auto watched = [&](upload& row, timestamp now) {
    world_.reference.before_commit(process_id::none, row.id);
    rule(row, now);
  };
  make_sql_store(*world_.cluster.sound_database, world_.cluster.options)
      ->apply(std::array{change{.id = id, .rule = watched}}, {});
}

void faults::abandon_parked() {
  for (auto& [id, known] : world_.reference.uploads())
    if (known.row->recovery && known.row->recovery->parked) operate(known, true);
}

}  // namespace berth::testing
