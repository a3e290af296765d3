#include <iostream>

#include "io/cli/command.hpp"
#include "io/outbound/hooks.hpp"
#include "io/server/gatekeepers.hpp"
#include "io/server/stores.hpp"
#include "persistence/metadata/outbox.hpp"

namespace berth::cli {
namespace {

void define_hooks(command& hooks) {
  const settings& chosen = hooks.store_options();
  hooks.subcommand("secret", "Print the secret with which a receiver verifies hooks").on_run([&] {
    const auto database = server::open_database(chosen, sql::opening::existing);
    std::cout << server::hooks_secret_of(chosen, accounts(*database)) << '\n';
    return exit_ok;
  });
  command& off = hooks.subcommand("off", "Record no more events, and discard those that wait");
  auto& types = off.keep<std::vector<std::string>>();
  off.option("--event TYPE", types, "Only this type, such as post-receive. It may be repeated.");
  off.on_run([&] {
    const auto database = server::open_database(chosen, sql::opening::existing);
    const outbox events(*database);
    const auto kinds = types.empty() ? events.subscriptions() : hook_selection(types).events();
    std::cout << "These events are off until a server starts that asks for them. Discarded: "
              << events.unsubscribe(kinds) << '\n';
    return exit_ok;
  });
}

const registration hooks_command{"hooks", "Show the hooks' secret, or switch events off",
                                 define_hooks};

}  // namespace
}  // namespace berth::cli
