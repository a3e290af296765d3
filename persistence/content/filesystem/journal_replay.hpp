#pragma once

// Puts a record of the journal back into its upload's file, wherever that is by now. The caller
// then syncs the file system. Both functions may be repeated.

#include "persistence/content/content_store.hpp"
#include "persistence/content/filesystem/journal_file.hpp"
#include "persistence/content/filesystem/layout.hpp"

namespace berth::on_disk {

/// For a start, when the record may be torn, and the file may be missing. It does nothing unless
/// the upload still needs exactly these bytes, so a deleted upload does not come back.
void restore(directories& places, const journal_record& record, const row_finder& find);

/// For a running server, after a failed sync. It writes only to a file that exists, because the
/// upload may be published or deleted meanwhile.
void rewrite(directories& places, const journal_record& record, const row_finder& find);

}  // namespace berth::on_disk
