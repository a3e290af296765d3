#pragma once

#include "persistence/metadata/sql_store.hpp"
#include "persistence/metadata/transaction.hpp"

namespace berth {

/// The body of `metadata_store::apply`, inside a transaction that the caller commits. It takes a
/// round trip to lock the rows, one for the tenants if a change takes more, and one to write.
std::vector<result<snapshot>> apply_changes(sql::transaction& link, const store_options& options,
                                            std::span<const change> changes,
                                            std::optional<std::uint64_t> room);

}  // namespace berth
