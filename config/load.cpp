#include "config/load.hpp"

#include <toml++/toml.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <system_error>

#include "base/text.hpp"
#include "config/table.hpp"
#include "config/values.hpp"

namespace berth::config {
namespace {

constexpr std::string_view variable_prefix = "BERTH_";
constexpr std::size_t largest_file_bytes = 1 << 20;

std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> costs(right.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : left) {
    auto diagonal = costs[0]++;
    for (std::size_t at = 1; at < costs.size(); ++at) {
      const auto replaced = diagonal + (letter == right[at - 1] ? 0 : 1);
      diagonal = costs[at];
      costs[at] = std::min({replaced, costs[at] + 1, costs[at - 1] + 1});
    }
  }
  return costs.back();
}

/// Finds the setting that a misspelt `name` may have meant, by edit distance. Null if none is close
/// enough.
const definition* nearest(std::string_view name, std::size_t edits) {
  auto usual = lower_case(name);
  std::ranges::replace(usual, '_', '-');
  const definition* best = nullptr;
  for (const auto& section : sections()) {
    for (const auto& setting : section.definitions) {
      if (setting.name == usual) return &setting;
      if (edits == 0) continue;
      if (const auto distance = edit_distance(usual, setting.name); distance <= edits) {
        best = &setting;
        edits = distance;
      }
    }
  }
  return best;
}

void assign_from(const std::string& origin, settings& target, const definition& setting,
                 const std::string& text) {
  try {
    assign(target, setting, text);
  } catch (const invalid& problem) {
    const auto shown = setting.written_as == form::url ? "" : ", not \"" + text + "\"";
    throw invalid(origin + ": " + problem.what() + shown);
  }
}

class file_reader {
 public:
  file_reader(std::string path, settings& target) : path_(std::move(path)), target_(target) {}

  void read() {
    try {
      read_table(toml::parse(content(), path_), "");
    } catch (const toml::parse_error& problem) {
      throw invalid(place(problem.source()) + ": " + std::string(problem.description()) +
                    " (the file is TOML in UTF-8, with lines such as max-size = \"5GiB\")");
    }
  }

 private:
  std::string content() const {
    std::ifstream stream(path_, std::ios::binary);
    std::string text(largest_file_bytes + 1, '\0');
    if (stream) stream.read(text.data(), static_cast<std::streamsize>(text.size()));
    if (stream) throw invalid(path_ + " is too large for a configuration file");
    if (!stream.eof()) {
      throw invalid("cannot read " + path_ + ": " + std::generic_category().message(errno));
    }
    text.resize(static_cast<std::size_t>(stream.gcount()));
    return text;
  }

  std::string place(const toml::source_region& region) const {
    return path_ + ":" + std::to_string(region.begin.line);
  }

  /// Reads the settings in a table. The key `region` in `[s3]` is the setting `s3-region`.
  void read_table(const toml::table& table, const std::string& prefix) {
    for (const auto& [key, value] : table) {
      const auto name = prefix + std::string(key.str());
      if (const auto* inner = value.as_table()) {
        read_table(*inner, name + "-");
      } else {
        read_value(place(value.source()) + ": " + name, name, value);
      }
    }
  }

  void read_value(const std::string& origin, const std::string& name, const toml::node& value) {
    const auto* setting = nearest(name, 0);
    if (setting == nullptr) {
      const auto* meant = nearest(name, 3);
      throw invalid(origin + " is not a setting" +
                    (meant != nullptr ? "; did you mean " + std::string(meant->name) + "?" : ""));
    }
    if (std::ranges::count(seen_, setting) != 0) throw invalid(origin + " is set twice");
    seen_.push_back(setting);

    if (const auto* items = value.as_array()) return read_items(origin, *setting, *items);
    assign_from(origin, target_, *setting, text_of(origin, value));
    if (setting->written_as != form::path) return;
    auto& path = target_.*std::get<std::string settings::*>(setting->member);
    if (!path.empty()) {
      path = (std::filesystem::path(path_).parent_path() / path).lexically_normal().string();
    }
  }

  void read_items(const std::string& origin, const definition& setting, const toml::array& array) {
    settings::list items;
    for (const auto& item : array) items.push_back(text_of(origin, item));
    try {
      assign_items(target_, setting, std::move(items));
    } catch (const invalid& problem) {
      throw invalid(origin + ": " + problem.what());
    }
  }

  static std::string text_of(const std::string& origin, const toml::node& value) {
    if (const auto* text = value.as_string()) return text->get();
    if (const auto* number = value.as_integer()) return std::to_string(number->get());
    if (const auto* toggle = value.as_boolean()) return toggle->get() ? "true" : "false";
    throw invalid(origin + ": expected quoted text, a whole number, true or false");
  }

  std::string path_;
  settings& target_;
  std::vector<const definition*> seen_;
};

/// Whether `BERTH_<name>` is a variable that the commands or the tests read, and not a setting.
bool is_for_others(std::string_view name) {
  return name == "CONFIG" || name == "KEY" || name == "SERVER" || name == "CA_FILE" ||
         name.starts_with("TEST_");
}

void read_variable(const std::string& variable, const std::string& value, settings& target,
                   std::vector<std::string>& warnings) {
  if (!variable.starts_with(variable_prefix) || value.empty()) return;
  const auto name = variable.substr(variable_prefix.size());
  if (is_for_others(name)) return;
  if (const auto* setting = nearest(name, 0)) return assign_from(variable, target, *setting, value);
  if (const auto* meant = nearest(name, 2)) {
    throw invalid(variable + " is not a setting; did you mean " + variable_of(*meant) + "?");
  }
  warnings.push_back(variable + " is not a setting, and is ignored");
}

/// Checks the rules that involve several settings, and normalizes paths.
void complete(settings& loaded) {
  if (loaded.data_dir.empty()) throw invalid("data-dir must not be empty");
  if (loaded.listen.host.empty()) throw invalid("listen must not be empty");
  if (loaded.tls_cert.empty() != loaded.tls_key.empty()) {
    throw invalid("tls-cert and tls-key must be set together");
  }
  if (loaded.base_path.find_first_of("?#: \t\r\n") != std::string::npos) {
    throw invalid("base-path: expected a path such as /files/, not \"" + loaded.base_path + "\"");
  }
  if (!loaded.base_path.starts_with('/')) loaded.base_path.insert(0, "/");
  if (!loaded.base_path.ends_with('/')) loaded.base_path += '/';
  while (loaded.public_url.ends_with('/')) loaded.public_url.pop_back();
}

}  // namespace

std::map<std::string, std::string> process_environment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals == std::string_view::npos) continue;
    variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

settings load(const sources& from, std::vector<std::string>& warnings) {
  settings loaded;
  auto file = from.file;
  if (file.empty() && from.environment.contains("BERTH_CONFIG")) {
    file = from.environment.at("BERTH_CONFIG");
  }
  if (!file.empty()) file_reader(file, loaded).read();
  for (const auto& [name, value] : from.environment) read_variable(name, value, loaded, warnings);
  for (const auto& [name, value] : from.flags) {
    const auto* setting = nearest(name, 0);
    if (setting == nullptr) throw invalid("--" + name + " is not a setting");
    assign_from("--" + name, loaded, *setting, value);
  }
  complete(loaded);
  return loaded;
}

}  // namespace berth::config
