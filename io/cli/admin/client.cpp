#include "io/cli/admin/client.hpp"

#include <filesystem>
#include <iostream>
#include <utility>

#include "base/text.hpp"
#include "io/access/api_key.hpp"
#include "io/access/credentials.hpp"
#include "io/admin/documents.hpp"
#include "io/server/announcement.hpp"
#include "io/server/stores.hpp"
#include "persistence/metadata/open.hpp"
#include "persistence/metadata/sql_store.hpp"

namespace berth::cli {
namespace {

sql::opening opening_for(const settings& chosen, provisioning may_create) {
  namespace fs = std::filesystem;
  if (may_create == provisioning::no) return sql::opening::existing;
  // Only a server migrates a database, since that shuts out the servers of the older version.
  if (!server::is_embedded(chosen))
    return sql::is_empty(*sql::open(chosen.database)) ? sql::opening::create
                                                      : sql::opening::existing;
  // A directory with anything in it may belong to a server whose database is elsewhere.
  if (!chosen.database.empty() || (fs::exists(chosen.data_dir) && !fs::is_empty(chosen.data_dir)))
    return sql::opening::existing;
  server::make_data_directory(chosen);
  std::cerr << "berth: making a new database in " << chosen.data_dir << '\n';
  return sql::opening::create;
}

}  // namespace

void write_parameter(nlohmann::json& into, const char* name, admin::page_size size) {
  into[name] = std::to_string(size.items);
}

void write_parameter(nlohmann::json& into, const char* name, const admin::limit_change& change) {
  if (change.is_given) into[name] = change.limit ? nlohmann::json(*change.limit) : "default";
}

void write_parameter(nlohmann::json& into, const char* name, const std::string& text) {
  if (!text.empty()) into[name] = text;
}

struct admin_client::local_database {
  local_database(const settings& chosen, provisioning may_create)
      : database(server::open_database(chosen, opening_for(chosen, may_create))),
        tenants(*database, server::quotas_of(chosen)) {}

  std::unique_ptr<sql::database> database;
  accounts tenants;
  catalog uploads{*database};
  credential_checker credentials{tenants, {}};
  std::unique_ptr<metadata_store> metadata = make_sql_store(*database);
  admin::backend stores{*metadata, uploads, tenants, credentials};
};

admin_client::admin_client(const target& where, provisioning may_create) : where_(where) {
  if (!where.server.empty() ||
      (where.local.database.empty() && server::find_running_server(where.local.data_dir)))
    remote_.emplace(locate_server(where));
  else
    local_ = std::make_unique<local_database>(where.local, may_create);
}

admin_client::~admin_client() = default;

std::optional<nlohmann::json> admin_client::ask_server(std::string_view method,
                                                       std::string_view path,
                                                       const std::string& subject,
                                                       const nlohmann::json& parameters) {
  http_request request{.method = std::string(method),
                       .url = std::string(admin::api_root).append(path),
                       .headers = {"Content-Type: application/json"}};
  if (const auto star = request.url.find('*'); star != std::string::npos)
    request.url.replace(star, 1, percent_encode(subject));
  if (method == "GET") {
    for (const auto& each : parameters.items())
      request.url += (!request.url.contains('?') ? '?' : '&') + each.key() + '=' +
                     percent_encode(each.value().get<std::string>());
  } else if (!parameters.empty()) {
    request.body = parameters.dump();
  }
  const http_response response = remote_.value().send(request);
  // Whoever can open the database needs no key. That is how an operator replaces a lost one.
  if (response.status == 401 && where_.server.empty() && where_.key.empty()) {
    remote_.reset();
    local_ = std::make_unique<local_database>(where_.local, provisioning::no);
    return std::nullopt;
  }
  if (!response.ok()) throw failure(response.problem());
  if (response.body.empty()) return nlohmann::json::object();
  auto document = nlohmann::json::parse(response.body, nullptr, false);
  if (!document.is_object()) fail(errc::internal, "the answer is not from berth's API");
  return document;
}

nlohmann::json admin_client::run_here(
    const std::function<nlohmann::json(admin::invocation&)>& operation) {
  admin::invocation call{.stores = local_->stores,
                         .who = {.tenant = std::string(default_tenant),
                                 .scopes = std::to_underlying(scope::admin),
                                 .name = "the command line"}};
  if (const std::string key(trim(where_.key)); !key.empty())
    call.who = local_->credentials.look_up(key);
  // Going through text replaces bytes that are not UTF-8, as a server's answer does.
  return nlohmann::json::parse(admin::to_text(operation(call)));
}

}  // namespace berth::cli
