#include "io/server/stores.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <unistd.h>
#include <system_error>
#include "base/result.hpp"
#include "config/resources.hpp"
#include "io/access/api_key.hpp"
#include "io/server/gatekeepers.hpp"
#include "persistence/content/filesystem/file_system.hpp"
#include "persistence/content/open.hpp"
#include "persistence/metadata/catalog.hpp"

namespace berth::server {
namespace {

std::unique_ptr<content_store> open_storage(const settings& chosen) {
  return open_content_store(chosen.storage.empty() ? chosen.data_dir : chosen.storage,
                            {.keep_free = chosen.keep_free,
                             .s3 = {.endpoint = chosen.s3_endpoint,
                                    .region = chosen.s3_region,
                                    .redirect_downloads = chosen.s3_redirect,
                                    .checks_read_source = checks_every_upload(chosen),
                                    .buffer_bytes = config::s3_buffer_bytes(chosen),
                                    .timeout = chosen.s3_timeout}});
}

}  // namespace

std::string database_location(const settings& chosen) {
  return chosen.database.empty() ? chosen.data_dir + "/berth.db" : chosen.database;
}

std::unique_ptr<sql::database> open_database(const settings& chosen, sql::opening mode) {
  auto database = sql::open(database_location(chosen), {.mode = mode,
                                                        .connections = chosen.database_connections,
                                                        .timeout = chosen.database_timeout});
  if (mode == sql::opening::create)
    sql::migrate(*database, [](const std::string& progress) { spdlog::info("{}", progress); });
  else
    sql::expect_current_schema(*database);
  return database;
}

default_quotas quotas_of(const settings& chosen) {
  return {.tenant = {chosen.tenant_quota, chosen.tenant_max_open},
          .anonymous = {chosen.anonymous_quota, chosen.anonymous_max_open}};
}

stores::stores(const settings& chosen, sql::opening mode)
    : quotas(quotas_of(chosen)),
      database(open_database(chosen, mode)),
      content(open_storage(chosen)),
      metadata(make_sql_store(*database, {.quotas = quotas})),
      people(*database, quotas) {
  const std::string id = metadata->store_id();
  if (mode == sql::opening::create) {
    // If the database has the data directory's admin key, a server has used the two together
    // before.
    const std::optional<std::string> key = read_admin_key(chosen.data_dir);
    if (!key || !people.find_key(*key)) expect_nothing_left_behind(chosen, id);
    // Empty storage beside a database with uploads is a missing mount, and not a fresh start.
    const bool is_fresh = catalog(*database).scan({}, 1).is_empty();
    const auto pair = [&] {
      if (is_fresh && content->store_id().empty()) content->adopt_store_id(id);
      return content->store_id() == id;
    };
    // In a new cluster only the first node marks its storage, so a node with another storage is
    // refused.
    if (is_embedded(chosen))
      pair();
    else
      sql::pair_once(*database, pair);
  }
  const std::string found = content->store_id();
  if (found.empty()) refuse_new_storage(*database);
  if (found != id)
    fail(errc::wrong_store, "The storage has the store id " + found + " and the database has " +
                                id +
                                ". They do not belong together: check --database and --storage.");
  if (mode != sql::opening::create) return;
  metadata = track_last_change(std::move(metadata), *database, *content, changes);
  if (is_embedded(chosen))
    content->open_journal(std::bind_front(&metadata_store::find, metadata.get()));
}

bool is_embedded(const settings& chosen) {
  return !sql::is_postgres(chosen.database);
}

void make_data_directory(const settings& chosen) {
  const result<> made =
      catch_failure([&] { posix_file_system()->make_directory(chosen.data_dir); });
  if (!made)
    fail(errc::unavailable,
         "Cannot make the data directory " + chosen.data_dir + ": " + made.error().detail);
}

owned_fd lock_data_directory(const settings& chosen) {
  make_data_directory(chosen);
  if (!is_embedded(chosen)) return owned_fd();
  const std::string path = database_location(chosen) + ".lock";
  owned_fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (file.get() < 0)
    fail(errc::unavailable, "Cannot open " + path + ": " + std::generic_category().message(errno));
  if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
  fail(errc::unavailable, "Another berth server is already using " + chosen.data_dir +
                              ". Stop it, or give this one its own --data-dir. Several servers can "
                              "share PostgreSQL, but not SQLite.");
}

}  // namespace berth::server
