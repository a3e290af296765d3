#pragma once

// How a SQLite file gives the space of deleted rows back to the file system.

#include <cstdint>
#include <functional>
#include <string>

#include "persistence/metadata/database.hpp"

namespace berth::sql {

class sqlite_connection;

/// From now on, a thread gives free pages back in small steps. A file that was made without
/// `auto_vacuum` is first rewritten, which may be killed at any point. If the disk lacks the space
/// for that, it is reported and skipped.
///
/// Call it before other threads use SQLite. It does nothing to any other kind of database.
void keep_shrinking(database& target, const std::function<void(const std::string&)>& report);

struct page_usage {
  std::int64_t total_bytes = 0;
  std::int64_t free_bytes = 0;
  bool can_shrink = false;
};

page_usage page_usage_of(connection& link);

/// Gives up free pages for a few milliseconds, in the open transaction.
void vacuum_briefly(connection& link);

/// Rewrites the file with `auto_vacuum`, by way of an unnamed copy in `directory` and the log.
void vacuum_fully(sqlite_connection& link, const std::string& directory);

}  // namespace berth::sql
