#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "base/curl.hpp"
#include "config/settings.hpp"

namespace berth::cli {

/// What the user said about where a command should act.
struct target {
  /// The settings of this machine's server, with its data directory and stores.
  settings local;
  /// Empty unless `--server` or `BERTH_SERVER` was given.
  std::string server;
  std::string key;
  std::string ca_file;
  /// The key came from `BERTH_KEY`, and so was not chosen for this command.
  bool key_is_ambient = false;
  /// `--data-dir` was given, so the command fails unless a server runs on that directory.
  bool names_directory = false;
};

/// A server's address, and the credentials to use with it.
struct server_access {
  /// The server's root, with no closing slash.
  std::string url;
  /// Where uploads are created, with a closing slash.
  std::string files_url;
  /// The credential to send, or empty for an anonymous caller.
  std::string key;
  /// The data directory that the key was read from, if any.
  std::string key_dir;
  std::string ca_file;
  /// The local server's public key. It is pinned, because the certificate names the public host.
  std::string pinned_key;
  /// Whether the server has answered any request. All copies share it.
  std::shared_ptr<std::atomic<bool>> reached = std::make_shared<std::atomic<bool>>();
};

/// Returns the address and key of `--server`, or else of the server that runs on the data
/// directory. That directory's `admin.key` is used only for the server that runs there, and only if
/// no other key was given.
server_access locate_server(const target& where);

/// Throws `unavailable` if the key is the local server's and that has stopped, since anyone may
/// then listen at its address.
void expect_key_is_safe(const server_access& server);

using curl::origin_of;

}  // namespace berth::cli
