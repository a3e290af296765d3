#include "persistence/metadata/sqlite/vacuum.hpp"

#include <sqlite3.h>

#include <chrono>

#include "base/result.hpp"
#include "persistence/metadata/sqlite/connection.hpp"

namespace berth::sql {

page_usage page_usage_of(connection& link) {
  const auto number = [&](std::string_view pragma) {
    return std::get<std::int64_t>(link.run({pragma}).at(0).at(0));
  };
  const std::int64_t pages = number("PRAGMA page_count");
  const std::int64_t page_bytes = number("PRAGMA page_size");
  return {.total_bytes = pages * page_bytes,
          .free_bytes = number("PRAGMA freelist_count") * page_bytes,
          .can_shrink = number("PRAGMA auto_vacuum") != 0};
}

void vacuum_briefly(connection& link) {
  // A page takes longer in a large file, so a step is bounded both in pages and in time.
  constexpr int most_rounds = 32;
  const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds{2};
  for (int round = 0; round < most_rounds && std::chrono::steady_clock::now() < until; ++round)
    link.run({"PRAGMA incremental_vacuum(8)"});
}

void vacuum_fully(sqlite_connection& link, const std::string& directory) {
  // The copy is as large as the data. It goes beside the database, since /tmp may be memory.
  const std::unique_ptr<char, void (*)(void*)> script(
      sqlite3_mprintf("PRAGMA temp_store = FILE; PRAGMA temp_store_directory = %Q;"
                      "PRAGMA auto_vacuum = INCREMENTAL; VACUUM",
                      directory.c_str()),
      sqlite3_free);
  const result<> outcome = catch_failure([&] { link.run_script(script.get()); });
  link.run_script("PRAGMA temp_store_directory = ''; PRAGMA temp_store = MEMORY");
  sqlite3_wal_checkpoint_v2(link.handle(), "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  outcome.value();
}

}  // namespace berth::sql
