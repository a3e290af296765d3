#include "io/cli/stores.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <system_error>

#include "io/cli/serve/guards.hpp"
#include "messages/result.hpp"
#include "persistence/content/filesystem/file_system.hpp"
#include "persistence/content/open.hpp"
#include "persistence/metadata/catalog.hpp"

namespace berth::cli {
namespace {

std::string database_location(const settings& chosen) {
  return chosen.database.empty() ? chosen.data_dir + "/berth.db" : chosen.database;
}

std::unique_ptr<content_store> open_storage(const settings& chosen) {
  return open_content_store(chosen.storage.empty() ? chosen.data_dir : chosen.storage,
                            {.keep_free = chosen.keep_free,
                             .s3 = {.endpoint = chosen.s3_endpoint,
                                    .region = chosen.s3_region,
                                    .redirect_downloads = chosen.s3_redirect,
                                    .checks_read_source = checks_every_upload(chosen),
                                    .buffer_bytes = chosen.s3_buffer_memory,
                                    .timeout = chosen.s3_timeout}});
}

}  // namespace

std::unique_ptr<sql::database> open_database(const settings& chosen, sql::opening mode) {
  auto database = sql::open(database_location(chosen), {.mode = mode,
                                                        .connections = chosen.database_connections,
                                                        .timeout = chosen.database_timeout});
  if (mode == sql::opening::create)
    sql::migrate(*database);
  else
    sql::expect_current_schema(*database);
  return database;
}

default_quotas quotas_of(const settings& chosen) {
  return {.tenant = {chosen.tenant_quota, chosen.tenant_max_open},
          .anonymous = {chosen.anonymous_quota, chosen.anonymous_max_open}};
}

stores::stores(const settings& chosen, sql::opening mode, std::vector<event_kind> events)
    : quotas(quotas_of(chosen)),
      database(open_database(chosen, mode)),
      metadata(make_sql_store(*database, {.events = std::move(events), .quotas = quotas})),
      content(open_storage(chosen)),
      people(*database, quotas) {
  const std::string id = metadata->store_id();
  // Empty storage beside a database with uploads is a missing mount, and not a fresh start.
  if (mode == sql::opening::create && content->store_id().empty() &&
      catalog(*database).scan({}, 1).uploads.empty())
    content->adopt_store_id(id);
  const std::string found = content->store_id();
  if (found.empty())
    fail(errc::wrong_store,
         "The storage has no store id, though the database has been used. Is it mounted, and is "
         "--storage right?");
  if (found != id)
    fail(errc::wrong_store, "The storage has the store id " + found + " and the database has " +
                                id +
                                ". They do not belong together: check --database and --storage.");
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

directory_lock::directory_lock(const settings& chosen) {
  make_data_directory(chosen);
  if (!is_embedded(chosen)) return;
  const std::string path = database_location(chosen) + ".lock";
  descriptor_ = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor_ < 0)
    fail(errc::unavailable, "Cannot open " + path + ": " + std::generic_category().message(errno));
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return;
  ::close(descriptor_);
  fail(errc::unavailable, "Another berth server is already using " + chosen.data_dir +
                              ". Stop it, or give this one its own --data-dir. Several servers can "
                              "share PostgreSQL, but not SQLite.");
}

directory_lock::~directory_lock() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

}  // namespace berth::cli
