#include "persistence/metadata/open.hpp"

#include "base/error.hpp"

namespace berth::sql {

bool is_postgres(std::string_view location) {
  return location.starts_with("postgres://") || location.starts_with("postgresql://");
}

std::unique_ptr<database> open(const std::string& location, const options& chosen) {
  if (is_postgres(location)) return open_postgres(location, chosen);
  if (location.empty() || location.contains("://"))
    fail(errc::invalid_request, "The database must be a postgres:// URL or the path of a file.");
  return open_sqlite(location, chosen);
}

}  // namespace berth::sql
