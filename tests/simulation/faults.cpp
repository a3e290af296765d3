#include "tests/simulation/faults.hpp"

#include <algorithm>

namespace berth::testing {

faults::faults(world& shared) : world_(shared) {
  simulated_cluster& cluster = world_.cluster;
  cluster.limits = world_.chosen.limits;
  cluster.options.quotas.tenant = world_.chosen.tenant_quota;
  install_hooks();
  world_.nodes.resize(world_.chosen.nodes);
  for (std::size_t place = 0; place < world_.nodes.size(); ++place) start_node(place);
  every_so_often();
}

void faults::install_hooks() {
  simulated_cluster& cluster = world_.cluster;
  cluster.database.on_commit = [this] { on_commit(); };
  cluster.hooks.change = std::bind_front(&model::before_commit, &world_.reference);
  cluster.hooks.disk = std::bind_front(&faults::on_disk, this);
  cluster.hooks.database = std::bind_front(&faults::on_database, this);
  cluster.hooks.note = std::bind_front(&faults::on_probe, this);
  if (world_.chosen.has_check) cluster.hooks.check = std::bind_front(&faults::on_check, this);
  if (world_.chosen.has_outbox) {
    cluster.hooks.deliver = std::bind_front(&faults::on_event, this);
    using enum event_kind;
    outbox(*cluster.sound_database)
        .subscribe(std::array{created, received, finished, terminated, rejected, expired, lost});
  }
  cluster.hooks.loses_wake_up = [this] { return world_.chosen.has(fault::lost_wake_up); };
  cluster.hooks.work_delay = [this] {
    if (std::exchange(delays_next_work_, false)) return 2 * world_.chosen.limits.tick;
    if (!strikes(fault::slow_work, 12)) return duration{};
    return world_.random.up_to(world_.random.one_in(4) ? world_.chosen.limits.times.lease * 2
                                                       : duration{300});
  };
}

bool faults::strikes(fault kind, std::uint64_t odds) {
  if (heat_ == 0) return world_.strikes(kind, odds);
  return !world_.calm && world_.chosen.has(kind) &&
         world_.random.one_in(std::min(odds, std::uint64_t{8}));
}

void faults::start_node(std::size_t place) {
  const duration skew = world_.random.up_to(std::chrono::minutes{2}) - std::chrono::minutes{1};
  world_.cluster.clock_skew = world_.chosen.has(fault::clock_skew) ? skew : duration{};
  // A single node has SQLite, which settles a dead process's commit when the file is opened.
  if (world_.cluster.limits.single_node && world_.cluster.database.has_late_commit())
    world_.cluster.database.land_late_commit();
  simulated_node& node = world_.cluster.add_node();
  world_.nodes[place] = &node;
  world_.log.trace("node {} starts", number_of(node));
  // A start with a journal to replay is the moment for a second fault.
  if (world_.cluster.limits.single_node && world_.random.one_in(2)) heat_ = 8;
  world_.reference.before_start();
  if (node.start())
    world_.reference.after_start();
  else
    crash(node);
}

void faults::restart_later(const simulated_node& node) {
  const auto place =
      static_cast<std::size_t>(std::ranges::find(world_.nodes, &node) - world_.nodes.begin());
  world_.cluster.scheduler.post(
      process_id::none, [this, place] { start_node(place); },
      world_.random.up_to(duration{world_.random.one_in(4) ? 6000 : 500}));
}

void faults::crash(simulated_node& node) {
  if (!node.is_alive()) return;
  world_.log.trace("node {} goes down", number_of(node));
  node.crash();
  restart_later(node);
}

void faults::cut_power() {
  const auto fate = static_cast<unsynced_work>(world_.random.below(3));
  world_.log.trace("FAULT power cut, unsynced work {}",
                   std::array{"dropped", "torn", "kept"}.at(static_cast<std::size_t>(fate)));
  for (simulated_node* node : world_.nodes) crash(*node);
  world_.cluster.cut_power(fate);
  world_.reference.after_power_cut();
}

void faults::drain(simulated_node& node) {
  world_.log.trace("FAULT node {} drains", number_of(node));
  seeded_scheduler& scheduler = world_.cluster.scheduler;
  const auto exit = [this, &node] { crash(node); };
  scheduler.run_as(node.process(), [&] {
    node.running().drain([&scheduler, exit] { scheduler.post(process_id::none, exit); });
  });
  // The process does not wait for ever, either.
  scheduler.post(process_id::none, exit, std::chrono::seconds{10});
}

void faults::crash_actor(simulated_node& node) {
  const std::vector<named_actor> actors = node.actors();
  const named_actor& victim =
      world_.random.one_in(3) ? world_.last_session : world_.random.pick(actors);
  world_.log.trace("FAULT {} is killed (node {})", victim.name, number_of(node));
  victim.kill();
}

void faults::pause(simulated_node& node) {
  const duration time = world_.random.up_to(world_.chosen.limits.times.lease * 3);
  world_.log.trace("FAULT node {} pauses for {} ms", number_of(node), time.count());
  world_.cluster.scheduler.pause(node.process());
  pauses_.emplace(++pause_count_, node.process());
  world_.cluster.scheduler.post(
      process_id::none, [this, number = pause_count_] { wake(number); }, time);
}

void faults::wake(std::uint64_t pause_number) {
  const auto paused = pauses_.extract(pause_number);
  if (!paused) return;
  world_.log.trace("node {} wakes", static_cast<std::uint32_t>(paused.mapped()));
  world_.cluster.scheduler.resume(paused.mapped());
}

void faults::stall(simulated_node& node, bool whole_node) {
  seeded_scheduler& scheduler = world_.cluster.scheduler;
  const duration longest =
      world_.random.one_in(2) ? world_.chosen.limits.times.lease * 3 : duration{50};
  const timestamp end = scheduler.now() + world_.random.up_to(longest) + duration{1};
  world_.log.trace("FAULT node {} stalls in its next call{}", number_of(node),
                   whole_node ? ", and all of it waits" : "");
  // The worst moment for a paused node to wake is in the middle of another's operation.
  if (!pauses_.empty() && world_.random.one_in(2)) wake(pauses_.begin()->first);
  ++stalls_;
  if (whole_node) scheduler.pause(node.process());
  while (scheduler.now() < end && !world_.log.has_failed()) {
    world_.step(end - scheduler.now());
    between_steps();
  }
  if (whole_node) scheduler.resume(node.process());
  --stalls_;
  world_.log.trace("node {} goes on with its call", number_of(node));
}

void faults::inside_call(simulated_node& node, bool whole_node) {
  constexpr std::size_t max_nested_stalls = 3;
  if (std::exchange(stalls_next_call_, false) && stalls_ < max_nested_stalls) {
    stall(node, whole_node);
  } else if (strikes(fault::crash, 150)) {
    world_.log.trace("FAULT crash inside a call");
    crash(node);
  } else if (strikes(fault::power_cut, 150)) {
    cut_power();
  } else if (strikes(fault::pause, 100)) {
    pause(node);
  } else if (stalls_ < max_nested_stalls && strikes(fault::stall, 40)) {
    stall(node, whole_node || world_.random.one_in(2));
  }
  if (heat_ > 0) --heat_;
  caller_ = &node;
}

void faults::between_steps() {
  if (world_.calm || !world_.random.one_in(16)) return;
  simulated_node* node = world_.any_node();
  if (node == nullptr) return;
  if (world_.strikes(fault::crash, 30)) {
    world_.log.trace("FAULT crash");
    crash(*node);
  } else if (world_.strikes(fault::power_cut, 40)) {
    cut_power();
  } else if (world_.strikes(fault::actor_crash, 8)) {
    crash_actor(*node);
  } else if (world_.strikes(fault::pause, 20)) {
    pause(*node);
  } else if (world_.strikes(fault::drain, 20)) {
    drain(*node);
  } else if (world_.strikes(fault::slow_work, 8)) {
    world_.cluster.scheduler.advance(world_.random.up_to(duration{1500}));
  }
}

void faults::every_so_often() {
  if (world_.calm) return;
  fill_disk();
  if (world_.strikes(fault::clock_skew, 8))
    world_.cluster.clock_step =
        world_.random.up_to(std::chrono::minutes{2}) - std::chrono::minutes{1};
  if (modelled_upload* known = world_.any_upload()) {
    if (world_.strikes(fault::damage, 4)) damage(*known);
    if (known->row->recovery && world_.strikes(fault::operator_, 1))
      operate(*known, world_.random.one_in(2));
  }
  world_.cluster.scheduler.post(
      process_id::none, [this] { every_so_often(); }, world_.random.up_to(duration{800}));
}

void faults::stop() {
  world_.log.trace("all is calm");
  world_.calm = true;
  outage_until_.clear();
  disk_full_until_ = {};
  fill_disk();
}

}  // namespace berth::testing
