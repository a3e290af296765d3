#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/settings.hpp"

namespace berth::config {

/// Where settings come from. Each source overrides the ones before it.
struct sources {
  /// A TOML file. If empty, the variable `BERTH_CONFIG` may name one.
  std::string file;
  /// Variables by name. Those that do not begin with `BERTH_` are ignored.
  std::map<std::string, std::string> environment;
  /// Values by the setting's name.
  std::map<std::string, std::string> flags;
};

std::map<std::string, std::string> process_environment();

/// Throws `invalid`, naming the setting and where it was written. A variable that resembles no
/// setting only adds to `warnings`, since container platforms set variables of their own.
settings load(const sources& from, std::vector<std::string>& warnings);

}  // namespace berth::config
