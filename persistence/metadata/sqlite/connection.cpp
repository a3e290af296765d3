#include "persistence/metadata/sqlite/connection.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/error.hpp"
#include "base/event_loop.hpp"
#include "base/time.hpp"

namespace berth::sql {
namespace {

/// Removes row locks and collations, which SQLite does not need, and turns `$1` into `?1`.
std::string in_sqlite_dialect(std::string_view text) {
  std::string own(text);
  for (const std::string_view clause : {" SKIP LOCKED", " FOR UPDATE", " COLLATE \"C\""})
    for (std::size_t at = 0; (at = own.find(clause, at)) != std::string::npos;)
      own.erase(at, clause.size());
  std::ranges::replace(own, '$', '?');
  return own;
}

int bind_value(sqlite3_stmt* prepared, int position, const value& cell) {
  if (const auto* number = std::get_if<std::int64_t>(&cell))
    return sqlite3_bind_int64(prepared, position, *number);
  if (const auto* text = std::get_if<std::string>(&cell))
    return sqlite3_bind_text(prepared, position, text->data(), static_cast<int>(text->size()),
                             SQLITE_STATIC);
  return sqlite3_bind_null(prepared, position);
}

value column_value(sqlite3_stmt* prepared, int column) {
  switch (sqlite3_column_type(prepared, column)) {
    case SQLITE_NULL:
      return {};
    case SQLITE_INTEGER:
      return std::int64_t{sqlite3_column_int64(prepared, column)};
    default:
      const auto* text = static_cast<const char*>(sqlite3_column_blob(prepared, column));
      return std::string(text, text + sqlite3_column_bytes(prepared, column));
  }
}

sqlite3* open_handle(const std::string& path, int flags) {
  // Without statistics, SQLite's allocator takes no lock.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  sqlite3* handle = nullptr;
  sqlite3_open_v2(path.c_str(), &handle, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  return handle;
}

}  // namespace

sqlite_connection::sqlite_connection(const std::string& path, int open_flags, duration busy_timeout)
    : handle_(open_handle(path, open_flags), sqlite3_close_v2) {
  expect(sqlite3_errcode(handle()), SQLITE_OK);
  sqlite3_busy_timeout(handle(), static_cast<int>(busy_timeout.count()));
  const auto no_lock = [](sqlite3_context*, int, sqlite3_value**) {};
  for (const char* name : {"pg_advisory_xact_lock", "pg_advisory_xact_lock_shared"})
    expect(
        sqlite3_create_function(handle(), name, 1, SQLITE_UTF8, nullptr, no_lock, nullptr, nullptr),
        SQLITE_OK);
}

std::vector<rows> sqlite_connection::run_all(std::span<const statement> statements) {
  note_blocking_call();
  std::vector<rows> results;
  results.reserve(statements.size());
  for (const statement& one : statements) results.push_back(run_one(one));
  return results;
}

timestamp sqlite_connection::now() {
  return system_time();
}

void sqlite_connection::run_script(const char* script) {
  expect(sqlite3_exec(handle(), script, nullptr, nullptr, nullptr), SQLITE_OK);
}

void sqlite_connection::use_write_ahead_log(duration timeout) {
  // If two connections switch a new file at once, SQLite refuses one without waiting, so retry.
  const auto until = std::chrono::steady_clock::now() + timeout;
  int code = 0;
  while ((code = sqlite3_exec(handle(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr)) ==
             SQLITE_BUSY &&
         std::chrono::steady_clock::now() < until)
    sqlite3_sleep(2);
  expect(code, SQLITE_OK);
}

void sqlite_connection::roll_back() noexcept {
  if (!is_fit()) sqlite3_exec(handle(), "ROLLBACK", nullptr, nullptr, nullptr);
}

bool sqlite_connection::is_fit() const {
  return sqlite3_get_autocommit(handle()) != 0;
}

sqlite3_stmt* sqlite_connection::prepare(std::string_view text) {
  if (const auto known = prepared_.find(text); known != prepared_.end()) return known->second.get();
  sqlite3_stmt* made = nullptr;
  expect(sqlite3_prepare_v3(handle(), in_sqlite_dialect(text).c_str(), -1,
                            SQLITE_PREPARE_PERSISTENT, &made, nullptr),
         SQLITE_OK);
  prepared_.emplace(text, prepared_statement(made, sqlite3_finalize));
  return made;
}

rows sqlite_connection::run_one(const statement& one) {
  const prepared_statement running(prepare(one.text), sqlite3_reset);
  int position = 0;
  for (const value& cell : one.parameters)
    expect(bind_value(running.get(), ++position, cell), SQLITE_OK);
  rows found;
  int code = 0;
  while ((code = sqlite3_step(running.get())) == SQLITE_ROW) {
    const int width = sqlite3_column_count(running.get());
    row& cells = found.emplace_back();
    cells.reserve(width);
    for (int column = 0; column < width; ++column)
      cells.push_back(column_value(running.get(), column));
  }
  expect(code, SQLITE_DONE);
  return found;
}

void sqlite_connection::expect(int code, int wanted) const {
  if (code == wanted) return;
  std::string detail = std::string("SQLite: ") + sqlite3_errmsg(handle());
  const int cause =
      code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(handle()) : 0;
  if (cause != 0) detail += ": " + std::generic_category().message(cause);
  // Only a failed write is `no_space`. A sync or the WAL index fails after the commit is written.
  const bool in_write = sqlite3_extended_errcode(handle()) == SQLITE_IOERR_WRITE;
  if (code == SQLITE_FULL || (in_write && cause == EDQUOT))
    fail(errc::no_space, "The server has no space left.", detail);
  const bool is_mismatch =
      code == SQLITE_ERROR || sqlite3_extended_errcode(handle()) == SQLITE_CONSTRAINT_NOTNULL;
  fail(errc::unavailable, is_mismatch ? schema_mismatch : "The database is unavailable.", detail);
}

}  // namespace berth::sql
