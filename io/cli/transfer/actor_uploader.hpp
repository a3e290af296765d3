#pragma once

#include "io/cli/transfer/uploader.hpp"

namespace berth::client {
class connection;
}

namespace berth::cli {

/// How `berth upload` reaches an `actor://` server.
struct actor_access {
  std::string tls_dir;
  bool plain_loopback = false;
};

/// Connects to an `actor://` server, for all threads. Null for any other URL. Throws `failure`.
std::shared_ptr<client::connection> connect_to_actors(const server_access& server,
                                                      const actor_access& access);

std::unique_ptr<uploader> make_actor_uploader(client::connection& connection,
                                              const server_access& server, const upload_plan& plan,
                                              progress_bar& progress);

}  // namespace berth::cli
