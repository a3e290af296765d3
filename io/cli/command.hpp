#pragma once

// A command describes itself in a function, and registers that function with one line:
//
//   void define_show(command& show) {
//     auto& id = show.keep<std::string>();
//     show.argument("ID", id, "The upload");
//     const auto& where = show.target_options();
//     show.on_run([&] { ...; return exit_ok; });
//   }
//   const registration show_command{"show", "Show one upload", define_show};
//
// An action may throw `failure` or `config::invalid`: its text is printed, and decides the exit
// code.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/settings.hpp"
#include "io/cli/exit_code.hpp"
#include "io/cli/target.hpp"

namespace CLI {
class App;
}

namespace berth::cli {

class command {
 public:
  explicit command(CLI::App& parser) : parser_(parser) {}

  /// Adds a subcommand. The parent's options may also be written after the subcommand's name.
  command& subcommand(const std::string& name, const std::string& help);

  /// Returns a new value that lives until the program ends, for an option to be parsed into.
  template <class Value>
  Value& keep() {
    auto kept = std::make_shared<Value>();
    kept_.push_back(kept);
    return *kept;
  }

  /// `names` are such as `-o,--output`, and may end in a placeholder: `--tenant NAME`.
  void flag(const std::string& names, bool& value, const std::string& help);
  void option(const std::string& names, std::string& value, const std::string& help);
  void option(const std::string& names, std::optional<std::string>& value, const std::string& help);
  void option(const std::string& names, std::uint64_t& value, const std::string& help);
  void option(const std::string& names, std::chrono::milliseconds& value, const std::string& help);
  void size_option(const std::string& names, std::uint64_t& value, const std::string& help);
  /// Adds an option that may be repeated.
  void option(const std::string& names, std::vector<std::string>& values, const std::string& help);
  void required_option(const std::string& names, std::string& value, const std::string& help);

  /// Each adds a positional argument. It is required, unless its value is a `std::optional`.
  void argument(const std::string& name, std::string& value, const std::string& help);
  void argument(const std::string& name, std::optional<std::string>& value,
                const std::string& help);
  void argument(const std::string& name, std::vector<std::string>& values, const std::string& help);

  // A command calls at most one of the next four. The result is filled in before the action runs.

  /// Adds `--config` and a flag for every setting.
  const settings& server_options();
  /// Adds `--config` and the flags of the settings that locate the stores.
  const settings& store_options();
  /// Adds `--server`, `--key`, `--ca-file`, `--config` and `--data-dir`.
  const target& client_options();
  /// Adds the flags of both `client_options` and `store_options`, for a command that can either ask
  /// a server or open the database itself.
  const target& target_options();

  /// Sets what the command does. `action` returns the exit code.
  void on_run(std::function<int()> action) { action_ = std::move(action); }

  /// Runs the command or subcommand that was parsed.
  int run();

 private:
  enum class reach : std::uint8_t { data_dir, stores, all };
  const settings& add_settings(settings& loaded, reach wanted);
  const target& add_target(reach wanted);

  CLI::App& parser_;
  std::vector<std::unique_ptr<command>> subcommands_;
  std::vector<std::shared_ptr<void>> kept_;
  std::function<void()> load_;
  std::function<int()> action_;
};

/// Adds a command to the program.
struct registration {
  registration(const char* name, const char* help, void (*define)(command&)) noexcept;

  const char* name;
  const char* help;
  void (*define)(command&);
  const registration* next;
};

/// Runs the command that the arguments name, and gives the exit code.
int run(int argc, char** argv);

}  // namespace berth::cli
