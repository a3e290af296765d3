#pragma once

namespace berth::cli {

/// Runs the command that the arguments name, and gives the exit code.
int run(int argc, char** argv);

}  // namespace berth::cli
