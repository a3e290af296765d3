#pragma once

#include <caf/actor_addr.hpp>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/node.hpp"
#include "actors/ports.hpp"
#include "persistence/metadata/sql_store.hpp"
#include "tests/support/seeded_scheduler.hpp"
#include "tests/support/simulated_database.hpp"
#include "tests/support/simulated_disk.hpp"

namespace berth::testing {

class simulated_cluster;

struct named_actor {
  std::string_view name;
  caf::actor_addr address;

  /// Crashes the actor, if it still lives.
  void kill() const;
};

/// One server process: the production actors and stores, on the cluster's disk and database.
///
/// A credential is a tenant's name, or that name and `:read` for a key that can only read. The
/// empty one is refused.
class simulated_node : executor, authenticator, observer, event_sink {
 public:
  explicit simulated_node(simulated_cluster& cluster);

  /// Restores the journal, and starts the actors. Gives false if a fault has stopped that.
  bool start();
  bool is_serving() const { return running_.has_value(); }

  process_id process() const { return process_; }
  bool is_alive() const { return alive_; }
  /// The node must be alive.
  const node& running() const { return running_.value(); }
  /// All its actors except the sessions. The node must be alive.
  std::vector<named_actor> actors() const;

  /// Every later call to the disk or the database fails, so this also ends an operation that is
  /// halfway through. The page cache stays.
  void crash();

 private:
  void post(std::function<void()> work) override;
  std::optional<principal> recognize(const std::string& credential) override;
  principal look_up(const std::string& credential) override;
  void note(probe what, const upload_id& id, std::string_view detail) override;
  receipt deliver(const outbox_event& event) override;
  duration delivery_timeout() const override { return std::chrono::seconds{1}; }
  disk_fate intercept(disk_call call, const std::string& path);
  database_fate intercept(database_call call);

  simulated_cluster& cluster_;
  process_id process_;
  std::unique_ptr<sql::database> database_;
  std::unique_ptr<metadata_store> metadata_;
  std::unique_ptr<content_store> content_;
  outbox events_{*database_};
  std::map<std::string, principal> known_;
  environment environment_;
  std::optional<node> running_;
  bool alive_ = true;
};

/// What a test sees and decides. None of these is called for a node that has crashed.
struct cluster_hooks {
  std::function<disk_fate(simulated_node&, disk_call, const std::string& path)> disk;
  std::function<database_fate(simulated_node&, database_call)> database;
  /// A check of the verifier, on nodes that start while this is set. It throws as a check does.
  std::function<void(simulated_node&, const upload&, const std::string& content)> check;
  /// The application's receiver of events, likewise. It throws if it is down.
  std::function<receipt(simulated_node&, const outbox_event&)> deliver;
  /// How long a piece of blocking work waits for its thread.
  std::function<duration()> work_delay;
  std::function<void(simulated_node&, probe, const upload_id&, std::string_view detail)> note;
  /// Whether the news that a part has finished goes unheard.
  std::function<bool()> loses_wake_up;
  /// Names each upload that a transaction applies a rule to, before its commit.
  std::function<void(process_id, const upload_id&)> change;
};

/// Nodes that share a disk and a database, all on one thread and all decided by one seed.
class simulated_cluster {
 public:
  static constexpr std::string_view staging_directory = "/store/staging/";
  static constexpr std::string_view journal_directory = "/store/journal/";
  static constexpr std::string_view published_directory = "/store/published/";

  explicit simulated_cluster(std::uint64_t seed);
  ~simulated_cluster();
  simulated_cluster(const simulated_cluster&) = delete;
  simulated_cluster& operator=(const simulated_cluster&) = delete;

  /// The node stays in memory as long as the cluster does.
  simulated_node& add_node() { return nodes_.emplace_back(*this); }
  simulated_node& start_node() {
    simulated_node& added = add_node();
    added.start();
    return added;
  }
  /// Crashes every node, and the disk with them. The database keeps what it committed.
  void cut_power(unsynced_work fate);

  static std::string segment_path(const upload_id& id, fencing_token token);
  static std::string published_path(const upload_id& id);

  /// Each node takes these as they are when it starts.
  policy limits;
  store_options options;
  /// How far the node's clock is ahead of the database's.
  duration clock_skew{};
  /// How far the wall clocks of all nodes have been set forward since they started.
  duration clock_step{};

  cluster_hooks hooks;
  simulated_disk disk;
  simulated_database database;
  /// An operator's view of the stores, which no fault touches.
  const std::unique_ptr<sql::database> sound_database;
  const std::unique_ptr<metadata_store> metadata;
  const std::unique_ptr<content_store> content;

 private:
  friend simulated_node;

  seeded_random entropy_;
  std::deque<simulated_node> nodes_;

 public:
  /// This is the last member, so that the actors are destroyed before all that they use.
  seeded_scheduler scheduler;
};

}  // namespace berth::testing
