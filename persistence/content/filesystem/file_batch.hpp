#pragma once

#include "persistence/content/content_store.hpp"
#include "persistence/content/filesystem/layout.hpp"
#include "persistence/content/filesystem/trash.hpp"

namespace berth::on_disk {

/// Its commit syncs all the flushed files together, and then each directory once.
std::unique_ptr<content_batch> make_batch(layout& files, trash& bins);

}  // namespace berth::on_disk
