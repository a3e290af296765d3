#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/owned_fd.hpp"
#include "config/settings.hpp"

namespace berth::server {

/// Records where the server listens in the data directory, then prints it with a command that
/// uploads a file. `port` is the one that was bound. The result holds a lock on the record, so a
/// record without a lock was left by a dead server.
owned_fd announce(const settings& chosen, std::uint16_t port);

struct running_server {
  std::string url;
  std::string base_path;
  /// The path of its TLS certificate, or empty.
  std::string certificate;
};

std::optional<running_server> find_running_server(const std::string& data_dir);

/// The base URL at which this machine reaches a server with these settings.
std::string local_url(const settings& chosen, std::uint16_t port);

}  // namespace berth::server
