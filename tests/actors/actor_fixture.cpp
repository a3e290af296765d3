#include "actor_fixture.hpp"

#include <utility>

#include "persistence/metadata/accounts.hpp"
#include "persistence/metadata/catalog.hpp"

namespace berth::testing {
namespace {

std::uint64_t each_schedule() {
  const int seed = GENERATE(range(1, 5));
  UNSCOPED_INFO("schedule " << seed);
  return seed;
}

}  // namespace

actor_fixture::actor_fixture() : simulated_cluster(each_schedule()) {
  limits.times = {.idle = seconds{120}, .unstarted = seconds{60}, .history = seconds{60}};
  limits.reconcile_interval = seconds{20};
  limits.tick = seconds{1};
  hooks.note = [this](simulated_node&, probe what, const upload_id&, std::string_view) {
    ++noted[what];
  };
  hooks.database = [this](simulated_node&, database_call call) {
    if (call == database_call::read) return database_fate::succeeds;
    return std::max(all_commits, std::exchange(next_commit, database_fate::succeeds));
  };
}

simulated_node& actor_fixture::server() {
  return server_ != nullptr && server_->is_alive() ? *server_ : switch_node();
}

simulated_node& actor_fixture::switch_node() {
  server_ = &start_node();
  scheduler.settle();
  return *server_;
}

void actor_fixture::run_until(const std::function<bool()>& holds) {
  const timestamp end = scheduler.now() + seconds{600};
  for (scheduler.settle(); !holds(); scheduler.settle()) {
    if (scheduler.now() >= end) FAIL("What the test waits for does not happen.");
    scheduler.advance_to_timer(end - scheduler.now());
  }
}

void actor_fixture::run_until(const upload_id& id, upload_state state) {
  run_until([&] { return row(id).state == state; });
}

upload_id actor_fixture::create(std::optional<std::uint64_t> length, upload_kind kind) {
  return ask(create_upload{.from = acme, .length = length, .kind = kind})->row->id;
}

result<opened> actor_fixture::acquire(const upload_id& id) {
  return ask(acquire_writer{.from = acme, .id = id});
}

result<> actor_fixture::append(const opened& lease, std::string content) {
  return ask(lease.writer, append_bytes{lease.row->token, bytes::of(std::move(content))});
}

result<snapshot> actor_fixture::renew(const opened& lease) {
  return ask(lease.writer, renew_lease{lease.row->token});
}

result<snapshot> actor_fixture::release(const opened& lease) {
  return ask(lease.writer, release_writer{.token = lease.row->token});
}

result<snapshot> actor_fixture::patch(const upload_id& id, std::string content) {
  const result<opened> lease = acquire(id);
  if (!lease) return lease.error();
  send(lease->writer, append_bytes{lease->row->token, bytes::of(std::move(content))});
  return release(lease.value());
}

result<snapshot> actor_fixture::head(const upload_id& id) {
  return ask(query_offset{.from = acme, .id = id});
}

result<> actor_fixture::cancel(const upload_id& id) {
  return ask(cancel_upload{.from = acme, .id = id});
}

result<std::string> actor_fixture::fetch(const upload_id& id) {
  const result<download> opened = ask(open_download{.from = acme, .id = id});
  if (!opened) return opened.error();
  std::string all(opened->row->offset + 1, '\0');
  all.resize(opened->content->read(0, all));
  return all;
}

upload actor_fixture::row(const upload_id& id) const {
  const snapshot found = metadata->find(id);
  if (!found) FAIL("There is no row for " << id.text());
  return *found;
}

std::vector<std::string> actor_fixture::history(const upload_id& id) const {
  std::vector<std::string> events;
  for (history_entry& entry : row(id).history.entries()) events.push_back(std::move(entry.event));
  return events;
}

usage actor_fixture::used() const {
  return accounts(*sound_database).tenant("acme").used;
}

std::size_t actor_fixture::row_count() const {
  return catalog(*sound_database).scan("", catalog::page_limit).uploads.size();
}

std::vector<std::string> actor_fixture::content_files() const {
  std::vector<std::string> paths;
  for (const auto& [path, held] : disk.files())
    if (!path.ends_with("/store-id")) paths.push_back(path);
  return paths;
}

std::string actor_fixture::last_segment(const upload_id& id) const {
  return segment_path(id, row(id).staged.segments.back().token);
}

void actor_fixture::on_next(disk_call call, disk_fate fate, std::function<void()> meanwhile) {
  hooks.disk = [call, fate, meanwhile = std::move(meanwhile), armed = true](
                   simulated_node&, disk_call made, const std::string&) mutable {
    if (made != call || !std::exchange(armed, false)) return disk_fate::succeeds;
    if (meanwhile) meanwhile();
    return fate;
  };
}

}  // namespace berth::testing
