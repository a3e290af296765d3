#include "config/manual.hpp"

#include <iomanip>
#include <sstream>

#include "config/table.hpp"
#include "config/values.hpp"

namespace berth::config {
namespace {

std::string as_toml(bool value) {
  return value ? "true" : "false";
}

std::string as_toml(std::uint64_t value) {
  return std::to_string(value);
}

std::string as_toml(const std::string& value) {
  std::ostringstream out;
  out << std::quoted(value);
  return out.str();
}

std::string as_toml(std::optional<std::uint64_t> value) {
  return value ? as_toml(*value) : "\"\"";
}

std::string as_toml(settings::span value) {
  return as_toml(std::to_string(value.count()) + "ms");
}

std::string as_toml(const listen_address& value) {
  const bool is_ipv6 = value.host.contains(':');
  return as_toml((is_ipv6 ? '[' + value.host + ']' : value.host) + ':' +
                 std::to_string(value.port));
}

std::string as_toml(const settings::list& value) {
  std::string items;
  for (const auto& item : value) items += (items.empty() ? "" : ", ") + as_toml(item);
  return '[' + items + ']';
}

std::string preset_as_toml(const definition& setting) {
  switch (setting.written_as) {
    case form::toggle:
    case form::count:
      return setting.preset.empty() ? "\"\"" : std::string(setting.preset);
    case form::list:
    case form::words:
      return as_toml(parse_list(setting.preset));
    default:
      return as_toml(std::string(setting.preset));
  }
}

bool is_confidential(const definition& setting, std::string_view value) {
  return setting.written_as == form::secret ||
         (setting.written_as == form::url && value.find_first_of("@?") != std::string_view::npos);
}

std::string spaced(std::string_view list) {
  std::string text;
  for (const auto& item : parse_list(list)) text += (text.empty() ? "" : ", ") + item;
  return text;
}

std::string meaning_of(const definition& setting) {
  std::string text(setting.help);
  if (setting.written_as == form::choice) text += " One of " + spaced(setting.allowed) + ".";
  return text;
}

/// Escapes `*`, so that Markdown does not read it as emphasis.
std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '*') escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

}  // namespace

std::string sample_file() {
  std::ostringstream out;
  out << "# berth's settings, each with its default. Remove the # before one to change it.\n"
         "# BERTH_* variables and flags override this file.\n";
  for (const auto& section : sections()) {
    out << "\n### " << section.title << '\n';
    for (const auto& setting : section.definitions) {
      out << "\n# " << meaning_of(setting) << "\n#" << setting.name << " = "
          << preset_as_toml(setting) << '\n';
    }
  }
  return out.str();
}

std::string reference_tables() {
  std::ostringstream out;
  for (const auto& section : sections()) {
    out << "\n### " << section.title << "\n\n| Setting | Default | Meaning |\n|---|---|---|\n";
    for (const auto& setting : section.definitions) {
      const auto preset = setting.preset.empty() ? "" : '`' + spaced(setting.preset) + '`';
      out << "| `" << setting.name << "` | " << preset << " | "
          << markdown_text(meaning_of(setting)) << " |\n";
    }
  }
  return out.str();
}

std::string changed_settings(const settings& chosen) {
  const settings defaults;
  std::ostringstream out;
  for (const auto& section : sections()) {
    for (const auto& setting : section.definitions) {
      const auto print = [&](auto member) {
        if (chosen.*member == defaults.*member) return;
        const auto value = as_toml(chosen.*member);
        if (is_confidential(setting, value)) {
          out << "# " << setting.name << " is set, and hidden\n";
        } else {
          out << setting.name << " = " << value << '\n';
        }
      };
      std::visit(print, setting.member);
    }
  }
  return out.str();
}

}  // namespace berth::config
