#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "io/cli/http_client.hpp"
#include "io/http/route.hpp"

namespace berth::cli {

class direct_api;

/// Whether a command may make the database, so that a server can be set up before its first start.
enum class provisioning : std::uint8_t { no, yes };

/// Sends requests of the management API: to `--server`, else to the server that runs on the data
/// directory, else to the same operations in this process. With `--database`, always the last.
class admin_client {
 public:
  explicit admin_client(const target& where, provisioning may_create = provisioning::no);
  ~admin_client();
  admin_client(const admin_client&) = delete;
  admin_client& operator=(const admin_client&) = delete;

  /// `collection` and `action` are segments as they stand, and `name` is any text. Gives null for
  /// an answer without a body. Throws the problem of a refusal.
  nlohmann::json send(const std::string& method, const std::string& collection,
                      const std::string& name = {}, const nlohmann::json& body = {},
                      const std::string& action = {});

  /// Follows the cursors, and gives `take` each page's `items`. Says whether `limit` left any out.
  bool list(const std::string& collection, const std::string& items, http::header_list query,
            std::uint64_t limit, const std::function<void(const nlohmann::json&)>& take);

  /// No server takes part.
  bool is_direct() const { return direct_ != nullptr; }

 private:
  nlohmann::json exchange(const http::request& request, const std::string& escaped_path);

  const target& where_;
  std::optional<http_client> remote_;
  std::unique_ptr<direct_api> direct_;
};

/// The id in what a user gave: the id itself, or the upload's URL.
std::string upload_id_in(std::string_view given);

}  // namespace berth::cli
