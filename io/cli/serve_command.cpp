#include "io/cli/command.hpp"
#include "io/server/serve.hpp"

namespace berth::cli {
namespace {

void define_serve(command& server) {
  const settings& chosen = server.server_options();
  server.on_run([&] { return server::serve(chosen); });
}

const registration serve_command{"serve", "Run the upload server", define_serve};

}  // namespace
}  // namespace berth::cli
