#pragma once

#include "persistence/content/content_store.hpp"
#include "persistence/content/filesystem/journal.hpp"
#include "persistence/content/filesystem/layout.hpp"
#include "persistence/content/filesystem/trash.hpp"

namespace berth::on_disk {

/// Its commit puts the small files in the journal, syncs the others together, and then each
/// directory once.
std::unique_ptr<content_batch> make_batch(layout& files, trash& bins, journal& log);

}  // namespace berth::on_disk
