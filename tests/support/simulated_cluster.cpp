#include "tests/support/simulated_cluster.hpp"

#include <caf/send.hpp>
#include <utility>

#include "actors/registry.hpp"
#include "persistence/content/filesystem/filesystem_store.hpp"

namespace berth::testing {
namespace {

std::unique_ptr<content_store> content_store_on(std::shared_ptr<file_system> disk) {
  return make_filesystem_store(std::move(disk), "/store", 0);
}

/// Tells the hooks which uploads a transaction concerns.
class watched_store : public metadata_store {
 public:
  watched_store(std::unique_ptr<metadata_store> real, process_id process,
                const cluster_hooks& hooks)
      : real_(std::move(real)), process_(process), hooks_(hooks) {}

  std::vector<result<snapshot>> apply(std::span<const change> changes,
                                      std::optional<std::uint64_t> room) override {
    std::vector<change> watched(changes.begin(), changes.end());
    for (std::size_t i = 0; i < changes.size(); ++i)
      watched[i].rule = [this, &original = changes[i]](upload& row, timestamp now) {
        if (hooks_.change) hooks_.change(process_, original.id);
        original.rule(row, now);
      };
    return real_->apply(watched, room);
  }

  /// Some answers wait for a note, as in a real server, so that later answers can overtake them.
  applied_changes apply_before_note(std::span<const change> changes,
                                    std::optional<std::uint64_t> room) override {
    applied_changes applied{.outcomes = apply(changes, room)};
    for (const result<snapshot>& each : applied.outcomes)
      applied.awaits_note.push_back(each && ++committed_ % 2 == 0);
    return applied;
  }

  snapshot find(const upload_id& id) override { return real_->find(id); }
  std::vector<snapshot> due(duty which, duration ahead, std::size_t limit,
                            const std::set<std::string>& skipped_tenants) override {
    return real_->due(which, ahead, limit, skipped_tenants);
  }
  std::vector<upload_id> ready_to_wake(const std::optional<upload_id>& part,
                                       std::size_t limit) override {
    if (part && hooks_.loses_wake_up && hooks_.loses_wake_up()) return {};
    return real_->ready_to_wake(part, limit);
  }
  void forget(std::span<const upload_id> ids) override { real_->forget(ids); }
  std::string store_id() override { return real_->store_id(); }

 private:
  std::unique_ptr<metadata_store> real_;
  process_id process_;
  const cluster_hooks& hooks_;
  std::uint64_t committed_ = 0;
};

class hooked_check : public check {
 public:
  hooked_check(simulated_node& node, const cluster_hooks& hooks) : node_(node), hooks_(hooks) {}

  bool applies_to(const upload& /*row*/) const override { return true; }

  void examine(const upload& row, content_reader& content) override {
    std::string all(row.offset + 1, '\0');
    all.resize(content.read(0, all));
    if (!node_.is_alive()) fail(errc::unavailable, "The node has crashed.");
    hooks_.check(node_, row, all);
  }

 private:
  simulated_node& node_;
  const cluster_hooks& hooks_;
};

}  // namespace

void named_actor::kill() const {
  caf::anon_send_exit(address, caf::exit_reason::kill);
}

simulated_node::simulated_node(simulated_cluster& cluster)
    : cluster_(cluster),
      process_(cluster.scheduler.new_process()),
      database_(cluster.database.connect([this](database_call call) { return intercept(call); })),
      metadata_(std::make_unique<watched_store>(make_sql_store(*database_, cluster.options),
                                                process_, cluster.hooks)),
      content_(content_store_on(cluster.disk.mount(
          [this](disk_call call, const std::string& path) { return intercept(call, path); }))),
      environment_{
          .limits = cluster.limits,
          .metadata = *metadata_,
          .content = *content_,
          .blocking = *this,
          .credentials = *this,
          .watcher = *this,
          .now =
              [&cluster, skew = cluster.clock_skew] {
                return cluster.scheduler.now() + skew + cluster.clock_step;
              },
          .steady_now = [&cluster] { return instant{cluster.scheduler.now().time_since_epoch()}; },
          .random = [&cluster](std::size_t size) { return cluster.entropy_.bytes(size); }} {
  if (cluster.hooks.check)
    environment_.checks.push_back(std::make_shared<hooked_check>(*this, cluster.hooks));
  if (cluster.hooks.deliver) {
    environment_.events = &events_;
    environment_.listener = this;
  }
}

bool simulated_node::start() {
  const result<> restored = catch_failure([&] {
    if (environment_.limits.single_node)
      content_->open_journal(std::bind_front(&metadata_store::find, metadata_.get()));
  });
  if (!restored || !alive_) return false;
  cluster_.scheduler.run_as(process_,
                            [&] { running_.emplace(cluster_.scheduler.system(), environment_); });
  return true;
}

std::vector<named_actor> simulated_node::actors() const {
  const actor_registry& all = running().actors();
  return {{"supervisor", all.supervisor.get().address()},
          {"admission", all.admission.get().address()},
          {"verifier", all.verifier.get().address()},
          {"recovery", all.recovery.get().address()},
          {"cleaner", all.cleaner.get().address()},
          {"changes", all.changes.get().address()},
          {"syncs", all.syncs.get().address()},
          {"lookups", all.lookups.get().address()},
          {"transfers", all.transfers.get().address()},
          {"bulk", all.bulk.get().address()},
          {"downloads", all.downloads.get().address()},
          {"checks", all.checks.get().address()},
          {"queries", all.queries.get().address()},
          {"notifier", all.notifier.get().address()},
          {"deliveries", all.deliveries.get().address()},
          {"hooks", all.hooks.get().address()},
          {"removals", all.removals.get().address()},
          {"openings", all.openings.get().address()},
          {"scans", all.scans.get().address()}};
}

void simulated_node::crash() {
  alive_ = false;
  running_.reset();
}

void simulated_node::post(std::function<void()> work) {
  const auto& delay = cluster_.hooks.work_delay;
  cluster_.scheduler.post(process_, std::move(work), alive_ && delay ? delay() : duration{});
}

std::optional<principal> simulated_node::recognize(const std::string& credential) {
  const auto found = known_.find(credential);
  return found == known_.end() ? std::nullopt : std::optional(found->second);
}

principal simulated_node::look_up(const std::string& credential) {
  if (credential.empty()) fail(errc::unauthenticated, "There is no credential.");
  const auto all_but_admin = static_cast<std::uint8_t>(static_cast<unsigned>(scope::admin) - 1);
  const std::uint8_t scopes =
      credential.ends_with(":read") ? std::to_underlying(scope::read) : all_but_admin;
  return known_[credential] = {.tenant = credential.substr(0, credential.find(':')),
                               .scopes = scopes,
                               .name = credential};
}

void simulated_node::note(probe what, const upload_id& id, std::string_view detail) {
  if (alive_ && cluster_.hooks.note) cluster_.hooks.note(*this, what, id, detail);
}

receipt simulated_node::deliver(const outbox_event& event) {
  if (!alive_) fail(errc::unavailable, "The node has crashed.");
  return cluster_.hooks.deliver(*this, event);
}

// A hook may crash the node, which then fails the very call that it was asked about.

disk_fate simulated_node::intercept(disk_call call, const std::string& path) {
  const auto& hook = cluster_.hooks.disk;
  const disk_fate fate = alive_ && hook ? hook(*this, call, path) : disk_fate::succeeds;
  return alive_ ? fate : disk_fate::refused;
}

database_fate simulated_node::intercept(database_call call) {
  const auto& hook = cluster_.hooks.database;
  const database_fate fate = alive_ && hook ? hook(*this, call) : database_fate::succeeds;
  return alive_ ? fate : database_fate::refused;
}

simulated_cluster::simulated_cluster(std::uint64_t seed)
    : disk(seeded_random(seed).next()),
      sound_database(database.connect()),
      metadata(make_sql_store(*sound_database)),
      content(content_store_on(disk.mount())),
      entropy_(seeded_random(seed + 1).next()),
      scheduler(seeded_random(seed + 2).next()) {
  database.now = [this] { return scheduler.now(); };
  content->adopt_store_id(metadata->store_id());
}

simulated_cluster::~simulated_cluster() {
  for (simulated_node& each : nodes_) each.crash();
}

void simulated_cluster::cut_power(unsynced_work fate) {
  for (simulated_node& each : nodes_) each.crash();
  disk.cut_power(fate);
}

std::string simulated_cluster::segment_path(const upload_id& id, fencing_token token) {
  return std::string(staging_directory) + id.text() + "." + std::to_string(number_of(token));
}

std::string simulated_cluster::published_path(const upload_id& id) {
  return std::string(published_directory) + id.text();
}

}  // namespace berth::testing
