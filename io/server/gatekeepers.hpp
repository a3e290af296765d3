#pragma once

#include <memory>
#include <vector>

#include "actors/environment.hpp"
#include "config/settings.hpp"
#include "io/access/credentials.hpp"
#include "persistence/metadata/outbox.hpp"

namespace berth {
class http_hooks;
}

namespace berth::server {

/// Blocks. Returns `hooks-secret`, or else a secret that is made once for the database.
std::string hooks_secret_of(const settings& chosen, const accounts& people);

struct stores;

/// Whether every upload has to pass a check before it is published.
bool checks_every_upload(const settings& chosen);

/// The parts that decide whether a caller or an upload is accepted, and that notify the
/// application: credentials, checks and hooks.
class gatekeepers {
 public:
  /// Throws `invalid_request` for settings that cannot work. `data` outlives it.
  gatekeepers(const settings& chosen, const stores& data);

  credential_checker& credentials() { return credentials_; }

  /// Returns `env` with the checks, the hooks and the outbox added.
  environment complete(environment env) const;

 private:
  credential_checker credentials_;
  std::vector<std::shared_ptr<check>> checks_;
  /// Null without hooks.
  std::shared_ptr<http_hooks> hooks_;
  outbox events_;
};

}  // namespace berth::server
