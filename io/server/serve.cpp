#include "io/server/serve.hpp"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <caf/actor_system_config.hpp>
#include <latch>

#include <malloc.h>
#include <condition_variable>
#include "actors/node.hpp"
#include "base/random.hpp"
#include "base/time.hpp"
#include "config/resources.hpp"
#include "io/access/api_key.hpp"
#include "io/http/server.hpp"
#include "io/server/actor_port.hpp"
#include "io/server/announcement.hpp"
#include "io/server/blocking_pool.hpp"
#include "io/server/event_loops.hpp"
#include "io/server/gatekeepers.hpp"
#include "io/server/management_routes.hpp"
#include "io/server/options_from_settings.hpp"
#include "io/server/signals.hpp"
#include "io/server/stores.hpp"
#include "io/telemetry/logging.hpp"
#include "io/telemetry/probe_log.hpp"
#include "persistence/metadata/sqlite/vacuum.hpp"

namespace berth::server {
namespace {

void raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

void log_resources(const settings& chosen) {
  telemetry::log_event(spdlog::level::info, "resources",
                       {{"cores", config::available_resources().cores},
                        {"memory", config::available_resources().memory_bytes},
                        {"threads", config::loop_count(chosen)},
                        {"buffer_memory", config::buffer_bytes(chosen)},
                        {"s3_buffer_memory", config::s3_buffer_bytes(chosen)}});
}

/// Starts a thread that returns freed memory to the system. Without it, glibc keeps as much as the
/// busiest moment needed.
std::jthread start_heap_trimmer() {
  return std::jthread([](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    for (std::unique_lock lock(mutex); !stop.stop_requested(); ::malloc_trim(0))
      never.wait_for(lock, stop, std::chrono::seconds{5}, [] { return false; });
  });
}

void reload(http::server& listener) {
  const result<> reloaded = catch_failure([&] { listener.reload_certificates(); });
  if (!reloaded) spdlog::error("The certificate was not reloaded: {}", describe(reloaded.error()));
}

void trim_journal(stores& data) {
  const result<> trimmed = catch_failure([&] {
    data.content->trim_journal(std::bind_front(&metadata_store::find, data.metadata.get()));
  });
  if (!trimmed)
    spdlog::error("The journal is left for the next start: {}", describe(trimmed.error()));
}

void drain(http::server& listener, const node& actors) {
  spdlog::info("draining");
  const auto drained = std::make_shared<std::latch>(2);
  listener.drain([drained] { drained->count_down(); });
  actors.drain([drained] { drained->count_down(); });
  drained->wait();
}

}  // namespace

int serve(const settings& chosen) {
  const signals os_signals;
  raise_descriptor_limit();
  const std::jthread trimmer = start_heap_trimmer();
  const telemetry::logging log(chosen.log_level, chosen.log_format == "json"
                                                     ? telemetry::log_format::json
                                                     : telemetry::log_format::text);

  const owned_fd lock = lock_data_directory(chosen);
  stores data(chosen, sql::opening::create);
  sql::keep_shrinking(*data.database, [](const std::string& news) { spdlog::info("{}", news); });
  ensure_admin_key(data.people, chosen.data_dir);
  gatekeepers gates(chosen, data);
  telemetry::probe_log probes;

  event_loops& loops =
      event_loops::make(config::loop_count(chosen), std::make_unique<caf::actor_system_config>());
  blocking_pool pool;
  const environment env = gates.complete({.limits = policy_of(chosen),
                                          .metadata = *data.metadata,
                                          .content = *data.content,
                                          .blocking = pool,
                                          .credentials = gates.credentials(),
                                          .watcher = probes,
                                          .now = system_time,
                                          .random = random_secret});
  const node actors(loops.system(), env);
  management_routes operations(chosen, env, actors, data, gates.credentials(), probes,
                               loops.contexts());
  http::server listener(loops.contexts(), actors, operations.mounted_on(http_options_of(chosen)));
  operations.watch(listener);

  // This runs when the loops and the workers have stopped, so nothing is added to the journal
  // later.
  const std::shared_ptr<void> last_trim(nullptr, [&](void*) { trim_journal(data); });
  const event_loops::running running(loops, pool);
  const auto actor_port = open_actor_port(chosen, actors, data.changes, listener.buffers(),
                                          operations.actor_requests());
  log_resources(chosen);
  const owned_fd record = announce(chosen, listener.port());
  os_signals.wait_for_stop([&] { reload(listener); });
  os_signals.exit_within(chosen.drain_time);
  operations.drain();
  drain(listener, actors);
  return EXIT_SUCCESS;
}

}  // namespace berth::server
