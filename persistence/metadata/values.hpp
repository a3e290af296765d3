#pragma once

// Conversions between the program's types and the values of SQL statements.

#include <optional>

#include "persistence/metadata/database.hpp"

namespace berth::sql {

inline value of(timestamp time) {
  return std::int64_t{time.time_since_epoch().count()};
}
inline value of(std::uint64_t number) {
  return static_cast<std::int64_t>(number);
}

template <class T>
value of(const std::optional<T>& maybe) {
  return maybe ? of(*maybe) : value{};
}

/// Empty text is stored as NULL.
inline value of_optional_text(const std::string& text) {
  return text.empty() ? value{} : text;
}

inline bool is_null(const value& cell) {
  return cell.index() == 0;
}

/// These throw `internal` for a value of another type.
std::int64_t to_integer(const value& cell);
const std::string& to_text(const value& cell);

inline std::uint64_t to_count(const value& cell) {
  return static_cast<std::uint64_t>(to_integer(cell));
}
inline timestamp to_time(const value& cell) {
  return timestamp{duration{to_integer(cell)}};
}

inline std::string to_optional_text(const value& cell) {
  return is_null(cell) ? "" : to_text(cell);
}

inline std::optional<std::uint64_t> to_optional_count(const value& cell) {
  return is_null(cell) ? std::nullopt : std::optional(to_count(cell));
}

/// Throws `invalid_request` unless a tenant may have this name.
void expect_tenant_name(std::string_view name);

/// Runs one statement as a plain read, or as a transaction.
rows select(database& source, const statement& query);
rows execute(database& target, const statement& command);

/// Throws the error for a stored record that cannot be read.
[[noreturn]] void fail_damaged(std::string detail = {});

}  // namespace berth::sql
