#pragma once

#include <string>

#include "config/settings.hpp"

namespace berth::cli {

/// What the user said about where a command should act.
struct target {
  /// Of this machine's server: its data directory and stores.
  settings local;
  /// Empty unless `--server` or `BERTH_SERVER` was given.
  std::string server;
  std::string key;
  std::string ca_file;
};

/// A server, and what to show it.
struct server_access {
  /// Its root, with no closing slash.
  std::string url;
  /// Where uploads are created, with a closing slash.
  std::string files_url;
  /// May be empty.
  std::string key;
  std::string ca_file;
};

/// Without `--server`, the server is the one that runs on the data directory. The administrator's
/// key in that directory is used for that running server alone, and only if no other was given.
server_access locate_server(const target& where);

/// `scheme://host:port` in lower case, or empty if `url` is none.
std::string origin_of(const std::string& url);

}  // namespace berth::cli
