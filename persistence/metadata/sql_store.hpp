#pragma once

#include <memory>

#include "messages/event.hpp"
#include "persistence/metadata/database.hpp"
#include "persistence/metadata/metadata_store.hpp"
#include "persistence/metadata/quota.hpp"
#include "persistence/metadata/transaction.hpp"

namespace berth {

struct store_options {
  default_quotas quotas;
};

/// Makes the metadata store. The database must be migrated, and must outlive the store.
std::unique_ptr<metadata_store> make_sql_store(sql::database& database, store_options options = {});

/// The body of `metadata_store::apply`, inside a transaction that the caller commits. It takes a
/// round trip to lock the rows, one for the tenants if a change takes more, and one to write.
std::vector<result<snapshot>> apply_changes(sql::transaction& link, const store_options& options,
                                            std::span<const change> changes,
                                            std::optional<std::uint64_t> room);

}  // namespace berth
