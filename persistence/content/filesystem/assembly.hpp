#pragma once

#include <span>

#include "persistence/content/content_store.hpp"
#include "persistence/content/filesystem/layout.hpp"

namespace berth::on_disk {

/// Copies the segments of `pieces` into one durable file named by the row's token, and hashes them
/// on the way. A failure leaves no file.
prepared assemble(shared_directory& staging, const upload& row, std::span<const snapshot> pieces);

}  // namespace berth::on_disk
