// The one file that includes CLI11, which is slow to compile.

#include "io/cli/command.hpp"

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <map>

#include "config/load.hpp"
#include "config/table.hpp"
#include "config/values.hpp"

namespace berth::cli {
namespace {

constinit const registration* last_registration = nullptr;

using value_taker = std::function<void(const std::string&)>;

CLI::Option* add_value(CLI::App& parser, const std::string& names, const std::string& help,
                       value_taker take) {
  const auto space = names.find(' ');
  const auto take_each = [take = std::move(take)](const CLI::results_t& values) {
    for (const auto& value : values) take(value);
    return true;
  };
  auto* added = parser.add_option(names.substr(0, space), CLI::callback_t{take_each}, help);
  if (space != std::string::npos) added->type_name(names.substr(space + 1));
  return added;
}

template <class Value>
CLI::Option* add_parsed(CLI::App& parser, const std::string& names, Value& value,
                        const std::string& help, Value (*parse)(std::string_view)) {
  return add_value(parser, names, help, [&value, names, parse](const std::string& text) {
    try {
      value = parse(text);
    } catch (const config::invalid& problem) {
      throw config::invalid(names.substr(0, names.find(' ')) + ": " + problem.what() + ", not \"" +
                            text + '"');
    }
  });
}

void add_setting(CLI::App& parser, const config::section& section,
                 const config::definition& setting, config::sources& given) {
  const std::string name(setting.name);
  const bool is_list = setting.written_as == config::form::list;
  auto* added = add_value(parser, "--" + name, std::string(setting.help),
                          [&given, name, is_list](const std::string& value) {
                            auto& text = given.flags[name];
                            text = is_list ? text + "," + value : value;
                          });
  added->type_name(std::string(config::placeholder_of(setting)));
  added->default_str(std::string(setting.preset))->group(std::string(section.title))->take_all();
  if (setting.written_as == config::form::toggle) added->expected(0);
}

/// Fills unset members from `BERTH_SERVER`, `BERTH_KEY` and `BERTH_CA_FILE`. If a flag names the
/// local server, `BERTH_SERVER` is ignored, and so are the other two if it is set.
void fill_from_environment(target& where, bool names_local) {
  const auto fill = [](std::string& value, const char* variable) {
    const char* text = value.empty() ? std::getenv(variable) : nullptr;
    if (text != nullptr) value = text;
    return text != nullptr && !value.empty();
  };
  if (fill(where.server, "BERTH_SERVER") && names_local) return where.server.clear();
  where.key_is_ambient = fill(where.key, "BERTH_KEY");
  fill(where.ca_file, "BERTH_CA_FILE");
}

int report(const std::string& message, int code) {
  std::cerr << "berth: " << message << '\n';
  return code;
}

}  // namespace

registration::registration(const char* name, const char* help, void (*define)(command&)) noexcept
    : name(name), help(help), define(define), next(std::exchange(last_registration, this)) {}

command& command::subcommand(const std::string& name, const std::string& help) {
  parser_.require_subcommand(0, 1);
  auto* parser = parser_.add_subcommand(name, help)->fallthrough(parser_.get_parent() != nullptr);
  if (parser->get_fallthrough())
    parser->footer("It also takes the options of `berth " + parser_.get_name() + " --help`.");
  return *subcommands_.emplace_back(std::make_unique<command>(*parser));
}

void command::flag(const std::string& names, bool& value, const std::string& help) {
  parser_.add_flag(names, value, help);
}

void command::option(const std::string& names, std::string& value, const std::string& help) {
  add_value(parser_, names, help, [&value](const auto& text) { value = text; })->default_str(value);
}

void command::option(const std::string& names, std::optional<std::string>& value,
                     const std::string& help) {
  add_value(parser_, names, help, [&value](const auto& text) { value = text; });
}

void command::option(const std::string& names, std::uint64_t& value, const std::string& help) {
  add_parsed(parser_, names, value, help, config::parse_count)
      ->default_str(value != 0 ? std::to_string(value) : "");
}

void command::option(const std::string& names, std::chrono::milliseconds& value,
                     const std::string& help) {
  add_parsed(parser_, names, value, help, config::parse_duration)
      ->default_str(std::to_string(value.count() / 1000) + "s");
}

void command::size_option(const std::string& names, std::uint64_t& value, const std::string& help) {
  add_parsed(parser_, names, value, help, config::parse_size);
}

void command::option(const std::string& names, std::vector<std::string>& values,
                     const std::string& help) {
  add_value(parser_, names, help, [&values](const auto& text) {
    values.push_back(text);
  })->take_all();
}

void command::required_option(const std::string& names, std::string& value,
                              const std::string& help) {
  add_value(parser_, names, help, [&value](const auto& text) { value = text; })->required();
}

void command::argument(const std::string& name, std::string& value, const std::string& help) {
  required_option(name, value, help);
}

void command::argument(const std::string& name, std::optional<std::string>& value,
                       const std::string& help) {
  option(name, value, help);
}

void command::argument(const std::string& name, std::vector<std::string>& values,
                       const std::string& help) {
  add_value(parser_, name, help, [&values](const auto& text) { values.push_back(text); })
      ->expected(1, -1)
      ->allow_extra_args()
      ->required();
}

const settings& command::add_settings(settings& loaded, reach wanted) {
  auto& given = keep<config::sources>();
  option("--config FILE", given.file, "A TOML file of settings. BERTH_CONFIG may name it too.");
  for (const auto& section : config::sections()) {
    for (const auto& setting : section.definitions) {
      if (wanted == reach::all || setting.name == "data-dir" ||
          (wanted == reach::stores && section.locates_stores)) {
        add_setting(parser_, section, setting, given);
      }
    }
  }
  load_ = [&loaded, &given] {
    given.environment = config::process_environment();
    std::vector<std::string> warnings;
    loaded = config::load(given, warnings);
    for (const auto& warning : warnings) std::cerr << "berth: " << warning << '\n';
  };
  return loaded;
}

const target& command::add_target(reach wanted) {
  auto& where = keep<target>();
  option("--server URL", where.server,
         "A server other than the data directory's. Or BERTH_SERVER.");
  option("--key KEY", where.key, "An API key, a grant or a JWT. Or BERTH_KEY.");
  option("--ca-file FILE", where.ca_file, "PEM certificates to trust for HTTPS. Or BERTH_CA_FILE.");
  add_settings(where.local, wanted);
  load_ = [this, &where, load_settings = load_] {
    load_settings();
    const auto has = [this](const char* flag) {
      const CLI::Option* known = parser_.get_option_no_throw(flag);
      return known != nullptr && known->count() > 0;
    };
    where.names_directory = has("--data-dir");
    fill_from_environment(where, where.names_directory || has("--config") || has("--database"));
  };
  return where;
}

const settings& command::server_options() {
  return add_settings(keep<settings>(), reach::all);
}

const settings& command::store_options() {
  return add_settings(keep<settings>(), reach::stores);
}

const target& command::client_options() {
  return add_target(reach::data_dir);
}

const target& command::target_options() {
  return add_target(reach::stores);
}

int command::run() {
  if (load_) load_();
  for (const auto& each : subcommands_) {
    if (each->parser_.parsed()) return each->run();
  }
  if (action_) return action_();
  std::cerr << parser_.help();
  return exit_usage;
}

int run(int argc, char** argv) {
  // A closed socket or pipe is an error to handle, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
  CLI::App parser{"A resumable upload server", "berth"};
  parser.set_version_flag("--version", "berth " BERTH_VERSION);
  command program(parser);
  try {
    std::map<std::string, const registration*> by_name;
    for (const auto* each = last_registration; each != nullptr; each = each->next) {
      by_name[each->name] = each;
    }
    for (const auto& [name, each] : by_name) each->define(program.subcommand(name, each->help));
    parser.parse(argc, argv);
    const int code = program.run();
    if (code == exit_ok && !std::cout.flush())
      return report("cannot write to standard output", exit_failed);
    return code;
  } catch (const CLI::ParseError& problem) {
    if (problem.get_exit_code() == 0) return parser.exit(problem);
    return report(std::string(problem.what()) + " (see --help)", exit_usage);
  } catch (const config::invalid& problem) {
    return report(problem.what(), exit_usage);
  } catch (const failure& problem) {
    return report(describe(problem.cause()), exit_code_of(problem.cause().code));
  } catch (const std::exception& problem) {
    return report(problem.what(), exit_failed);
  }
}

}  // namespace berth::cli
