#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "config/settings.hpp"

namespace berth::server {

/// Tells people and the local commands where the server listens, for as long as it lives.
class announcement {
 public:
  /// Records the address in the data directory, then prints it with a command that uploads a file.
  /// `port` is the one that was bound.
  announcement(const settings& chosen, std::uint16_t port);
  ~announcement();
  announcement(const announcement&) = delete;
  announcement& operator=(const announcement&) = delete;

 private:
  /// The record's file. The server keeps it locked, so an unlocked record was left by a dead
  /// server.
  int record_ = -1;
};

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
