#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "config/settings.hpp"

namespace berth::config {

/// How a value is written.
enum class form : std::uint8_t {
  toggle,
  count,
  size,
  time,
  address,
  text,
  secret,  ///< Text that is never shown in a message.
  path,    ///< In a file, a relative one starts at that file's directory.
  url,     ///< May hold a password, so it is never shown in a message.
  choice,
  list,
  words,
};

struct definition {
  /// The key in a file, and the flag after its `--`.
  std::string_view name;
  std::variant<bool settings::*, std::uint64_t settings::*,
               std::optional<std::uint64_t> settings::*, settings::span settings::*,
               listen_address settings::*, std::string settings::*, settings::list settings::*>
      member;
  form written_as;
  /// The default, as a user would write it.
  std::string_view preset;
  std::string_view help;
  /// A comma-separated list: the least and greatest number, the choices, or the allowed beginnings
  /// of a URL.
  std::string_view allowed = {};
};

struct section {
  std::string_view title;
  /// Whether the setting locates the stores. Every command that opens them takes such settings.
  bool locates_stores = false;
  std::vector<definition> definitions;
};

/// Every setting, in the order of the manual.
std::span<const section> sections();

/// Returns the setting's environment variable, such as `BERTH_MAX_SIZE` for `max-size`.
std::string variable_of(const definition& setting);
/// Returns the word that stands for the value in `--help`, such as `SIZE` or `URL`.
std::string_view placeholder_of(const definition& setting);

/// Sets one member from text, or a list from its items. Throws `invalid`.
void assign(settings& target, const definition& setting, std::string_view text);
void assign_items(settings& target, const definition& setting, settings::list items);

}  // namespace berth::config
