#include "io/cli/commands.hpp"

#include <CLI/CLI.hpp>

namespace berth::cli {

int run(int argc, char** argv) {
  CLI::App app{"A resumable upload server", "berth"};
  app.set_version_flag("--version", BERTH_VERSION);
  CLI11_PARSE(app, argc, argv);
  return 0;
}

}  // namespace berth::cli
