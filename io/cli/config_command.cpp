#include <iostream>

#include "config/manual.hpp"
#include "io/cli/command.hpp"

namespace berth::cli {
namespace {

int print_config_text(const std::string& text) {
  std::cout << text;
  return exit_ok;
}

void define_config(command& parent) {
  parent.subcommand("sample", "Print a configuration file that explains every setting").on_run([] {
    return print_config_text(config::sample_file());
  });
  parent.subcommand("reference", "Print every setting as Markdown tables").on_run([] {
    return print_config_text(config::reference_tables());
  });
  auto& show = parent.subcommand(
      "show", "Check the settings, and print those that differ from the defaults");
  const auto& chosen = show.server_options();
  show.on_run([&chosen] { return print_config_text(config::changed_settings(chosen)); });
}

const registration config_command{"config", "Explain and check the settings", define_config};

}  // namespace
}  // namespace berth::cli
