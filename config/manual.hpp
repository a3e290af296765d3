#pragma once

#include <string>

#include "config/settings.hpp"

namespace berth::config {

/// Returns a configuration file that explains every setting, with its default in a comment.
std::string sample_file();

/// Returns every setting's default and meaning as Markdown tables, one for each section.
std::string reference_tables();

/// The settings that differ from the defaults, as TOML. Secrets and passwords are hidden.
std::string changed_settings(const settings& chosen);

}  // namespace berth::config
