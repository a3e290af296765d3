#pragma once

// The seam between SQL that is written once and the thin drivers beneath it. All calls block and
// throw `failure`: `unavailable` or `no_space` if nothing was changed, else `outcome_unknown`.

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "messages/ids.hpp"

namespace berth::sql {

/// Text is printable UTF-8 without NUL. Other bytes are stored in hex or base64.
using value = std::variant<std::monostate, std::int64_t, std::string>;
using row = std::vector<value>;

struct statement {
  /// Each text is prepared once for each connection, so the number of texts must be bounded.
  /// Parameters are `$1`, `$2` and so on. The dialect is what PostgreSQL and SQLite share, plus
  /// `FOR UPDATE`, `COLLATE "C"` and advisory locks, which SQLite's driver ignores.
  std::string_view text;
  std::vector<value> parameters;
};

/// What a statement selected or returned. To learn whether a write matched, use `RETURNING`.
using rows = std::vector<row>;

/// The message of the error for a statement that does not fit the tables.
inline constexpr const char* schema_mismatch = "The database's tables are not as expected.";

class connection {
 public:
  virtual ~connection() = default;

  /// Runs statements in order, in one round trip.
  virtual std::vector<rows> run_all(std::span<const statement> statements) = 0;

  rows run(const statement& one) { return std::move(run_all({&one, 1}).front()); }

  /// Returns the time on the database's clock.
  virtual timestamp now() = 0;

  virtual bool is_postgres() const { return false; }
};

class database {
 public:
  virtual ~database() = default;

  /// Runs `work` in one transaction, and commits durably. If `work` throws, nothing is changed.
  /// After a deadlock, `work` is run again.
  virtual void write(const std::function<void(connection&)>& work) = 0;

  /// Runs plain reads, which wait for no writer.
  virtual void read(const std::function<void(connection&)>& work) = 0;
};

}  // namespace berth::sql
