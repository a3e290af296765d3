#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace berth::remote {

/// Makes a CA in `directory`, an identity in `server/`, and one in a folder for each client. An
/// identity is `ca.pem`, `cert.pem` and `key.pem`. What exists is kept, so a later call adds
/// clients. Gives the folders that it made, and throws `failure`.
///
/// The certificates are each good for one role, so no client can pose as the server.
std::vector<std::filesystem::path> make_certificates(const std::filesystem::path& directory,
                                                     const std::vector<std::string>& clients);

}  // namespace berth::remote
