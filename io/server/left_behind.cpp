#include "io/server/stores.hpp"

#include <filesystem>
#include <set>

#include "persistence/content/open.hpp"
#include "persistence/metadata/catalog.hpp"

namespace berth::server {
namespace {

std::string uploads(std::uint64_t count) {
  return std::to_string(count) + (count == 1 ? " upload" : " uploads");
}

std::uint64_t count_uploads(sql::database& database) {
  std::uint64_t total = 0;
  for (const auto& [state, count] : catalog(database).counts().by_state)
    if (!has_ended(upload{.state = state})) total += count;
  return total;
}

std::uint64_t count_uploads(content_store& content) {
  std::uint64_t published = 0;
  content.list_published([&](std::span<const std::string> names) {
    published += names.size();
    return true;
  });
  std::set<upload_id> staged;
  content.list_staged([&](std::span<const staged_name> names) {
    for (const staged_name& name : names) staged.insert(name.id);
    return true;
  });
  return published + staged.size();
}

std::uint64_t count_foreign_content(const settings& chosen, const std::string& id) {
  const std::unique_ptr<content_store> content = open_content_store(chosen.data_dir);
  const std::string found = content->store_id();
  return found.empty() || found == id ? 0 : count_uploads(*content);
}

std::uint64_t count_foreign_rows(settings chosen, const std::string& id) {
  if (is_embedded(chosen)) return 0;
  chosen.database.clear();
  if (!std::filesystem::exists(database_location(chosen))) return 0;
  const std::unique_ptr<sql::database> database = open_database(chosen, sql::opening::read_only);
  return make_sql_store(*database)->store_id() == id ? 0 : count_uploads(*database);
}

}  // namespace

void expect_nothing_left_behind(const settings& chosen, const std::string& id) {
  const result<std::uint64_t> rows = catch_failure([&] { return count_foreign_rows(chosen, id); });
  const std::uint64_t count =
      rows && rows.value() > 0 ? rows.value() : count_foreign_content(chosen, id);
  if (rows && count == 0) return;
  fail(errc::wrong_store,
       "The data directory " + chosen.data_dir + " has " +
           (count > 0 ? uploads(count) : "a berth.db that cannot be read, and maybe uploads,") +
           " that this database does not know, and that would be left behind. To keep serving "
           "them, start with the earlier database and storage. To take the finished ones along, "
           "run the new server with another --data-dir, and copy them with `berth download` and "
           "`berth upload`, which gives them new ids. To leave them on purpose, give only another "
           "--data-dir.",
       rows ? "" : describe(rows.error()));
}

void refuse_new_storage(sql::database& database) {
  fail(errc::wrong_store,
       "The storage has no store id, though the database has been used with one. Is it mounted, "
       "and is --storage right? A new storage would leave " +
           uploads(count_uploads(database)) +
           " behind. To take them along, stop the server and copy store-id, published/, "
           "staging/ and journal/ from the earlier storage; unfinished uploads resume only from "
           "one directory "
           "to another. To leave them on purpose, give another --data-dir and an empty database.");
}

}  // namespace berth::server
