#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "messages/principal.hpp"
#include "persistence/metadata/accounts.hpp"

namespace berth {

/// The tenant of the administrator's key that a server makes at its first start.
inline constexpr std::string_view default_tenant = "default";

struct issued_key {
  api_key record;
  /// Shown once. Only its hash is stored.
  std::string secret;
};

/// Makes and stores a key. Blocks.
issued_key issue_key(const accounts& store, const std::string& tenant, std::uint8_t scopes,
                     const std::string& label);

principal holder_of(const api_key& key);
/// The id of the API key that a principal holds. Empty for any other credential.
std::string key_id_of(const principal& who);

/// Returns the path of `admin.key` in the data directory.
std::filesystem::path admin_key_path(const std::filesystem::path& data_dir);

/// The key in that file, without the white space around it. Empty if there is no such file.
std::optional<std::string> read_admin_key(const std::filesystem::path& data_dir);

/// At a database's first start, writes `admin.key` unless it exists, and then stores the key. If
/// the process is killed in between, the next start finishes the job. Later starts, on any node,
/// add no key. Returns whether this call added it.
bool ensure_admin_key(const accounts& store, const std::filesystem::path& data_dir);

}  // namespace berth
