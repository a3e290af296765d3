#pragma once

#include <map>
#include <memory>
#include <string>

#include "persistence/metadata/database.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace berth::sql {

/// One handle on a SQLite file, with its prepared statements. Used by one thread at a time.
class sqlite_connection final : public connection {
 public:
  sqlite_connection(const std::string& path, int open_flags, duration busy_timeout);

  std::vector<rows> run_all(std::span<const statement> statements) override;
  timestamp now() override;

  /// Runs SQL that has no parameters, and ignores its rows.
  void run_script(const char* script);
  void use_write_ahead_log(duration timeout);
  /// Ends the open transaction, if an error has not done so.
  void roll_back() noexcept;
  /// Whether the pool may reuse this connection, which it may not while a transaction is open.
  bool is_fit() const;
  sqlite3* handle() const { return handle_.get(); }

 private:
  using prepared_statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  sqlite3_stmt* prepare(std::string_view text);
  rows run_one(const statement& one);
  void expect(int code, int wanted) const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<std::string, prepared_statement, std::less<>> prepared_;
};

}  // namespace berth::sql
