#include "io/cli/admin/direct_api.hpp"

#include <filesystem>
#include <iostream>

#include "base/text.hpp"
#include "config/values.hpp"
#include "io/access/api_key.hpp"
#include "io/server/data_directory.hpp"
#include "io/server/stores.hpp"
#include "persistence/metadata/open.hpp"
#include "persistence/metadata/sql_store.hpp"

namespace berth::cli {
namespace {

sql::opening opening_for(const settings& chosen, bool may_create) {
  namespace fs = std::filesystem;
  if (!may_create) return sql::opening::existing;
  // Only a server migrates, since that shuts out the servers of the older version.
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

direct_api::direct_api(const target& where, bool may_create)
    : database_(server::open_database(where.local, opening_for(where.local, may_create))),
      catalog_(*database_),
      accounts_(*database_, server::quotas_of(where.local)),
      credentials_(accounts_, {}),
      key_(trim(where.key)) {}

std::string direct_api::answer(http::request request) {
  request.from.credential = key_;
  const principal who = key_.empty() ? principal{.tenant = std::string(default_tenant),
                                                 .scopes = static_cast<std::uint8_t>(scope::admin),
                                                 .name = "the command line"}
                                     : credentials_.look_up(key_);
  const auto metadata = make_sql_store(*database_);
  http::response response = admin::answer_directly({*metadata, catalog_, accounts_, credentials_},
                                                   who, std::move(request));
  if (response.cause) throw failure(*response.cause);
  return std::move(response.body);
}

}  // namespace berth::cli
