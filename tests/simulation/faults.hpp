#pragma once

#include <map>
#include <vector>

#include "tests/simulation/world.hpp"

namespace berth::testing {

/// Starts the nodes, and does to them what the plan allows until the world is calm.
class faults {
 public:
  explicit faults(world& shared);

  /// May inject a fault between two steps.
  void between_steps();
  /// Ends all lasting faults. Nodes that are down or paused come back by themselves.
  void stop();
  /// Abandons the uploads that recovery has parked.
  void abandon_parked();

 private:
  // Processes: faults.cpp.
  void install_hooks();
  void start_node(std::size_t place);
  void restart_later(const simulated_node& node);
  void crash(simulated_node& node);
  void cut_power();
  void drain(simulated_node& node);
  void crash_actor(simulated_node& node);
  void pause(simulated_node& node);
  void wake(std::uint64_t pause_number);
  void stall(simulated_node& node, bool whole_node);
  void every_so_often();
  /// May inject the faults that can hit a node inside any blocking call.
  void inside_call(simulated_node& node, bool whole_node);
  /// Like `world::strikes`, but far likelier just after a delicate step.
  bool strikes(fault kind, std::uint64_t odds);

  // Stores and services: store_faults.cpp.
  disk_fate on_disk(simulated_node& node, disk_call call, const std::string& path);
  database_fate on_database(simulated_node& node, database_call call);
  void on_commit();
  void on_check(simulated_node& node, const upload& row, const std::string& content);
  receipt on_event(simulated_node& node, const outbox_event& event);
  void on_probe(const simulated_node& node, probe what, const upload_id& id,
                std::string_view detail);
  void fill_disk();
  void damage(modelled_upload& known);
  void usurp(snapshot row);
  void change_row(const upload_id& id, const std::function<void(upload&, timestamp)>& rule);
  void operate(modelled_upload& known, bool abandon);

  world& world_;
  /// For how many more blocking calls faults are likelier.
  std::uint64_t heat_ = 0;
  std::size_t stalls_ = 0;
  bool stalls_next_call_ = false;
  /// The publish of an upload in the journal can be held back until after the next trim has begun.
  bool delays_next_work_ = false;
  timestamp publish_delayed_until_{};
  /// The node whose call came last.
  simulated_node* caller_ = nullptr;
  std::uint64_t pause_count_ = 0;
  std::map<std::uint64_t, process_id> pauses_;
  std::map<process_id, timestamp> outage_until_;
  timestamp disk_full_until_{};
};

}  // namespace berth::testing
