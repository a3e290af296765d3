#pragma once

#include <memory>

#include "messages/event.hpp"
#include "persistence/metadata/database.hpp"
#include "persistence/metadata/metadata_store.hpp"
#include "persistence/metadata/quota.hpp"

namespace berth {

struct store_options {
  default_quotas quotas;
};

/// The metadata store on a migrated database, which outlives it.
std::unique_ptr<metadata_store> make_sql_store(sql::database& database, store_options options = {});

}  // namespace berth
