#pragma once

#include "persistence/metadata/open.hpp"

namespace berth::sql {

std::unique_ptr<database> open_sqlite(const std::string& path, const options& chosen);
std::unique_ptr<database> open_postgres(const std::string& url, const options& chosen);

}  // namespace berth::sql
