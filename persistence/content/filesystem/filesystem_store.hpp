#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "persistence/content/content_store.hpp"
#include "persistence/content/filesystem/file_system.hpp"

namespace berth {

/// Keeps content in plain files:
///
///     ROOT/store-id
///     ROOT/last-change
///     ROOT/staging/ID.TOKEN          a segment
///     ROOT/staging/ID.TOKEN-whole    an assembled source
///     ROOT/published/ID
///     ROOT/journal/NUMBER            copies of small files that are not yet synced
///     ROOT/trash/DIGIT/ID.TOKEN      a file that is being removed
///
/// It touches nothing until it is used, and refuses with `wrong_store` until it has a store id, so
/// a missing mount is never taken for a new store. `room` leaves `keep_free` bytes aside: by
/// default 5% of the disk, and at most 10 GiB.
std::unique_ptr<content_store> make_filesystem_store(std::shared_ptr<file_system> disk,
                                                     std::string root,
                                                     std::optional<std::uint64_t> keep_free = {});

}  // namespace berth
