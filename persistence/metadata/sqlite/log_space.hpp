#pragma once

// SQLite maps the index of its write-ahead log, the file `-shm`, into memory. Writing to a page for
// which the disk has no room raises SIGBUS, so berth secures the room before SQLite writes.

struct sqlite3;

namespace berth::sql {

/// Makes SQLite allocate an index's disk blocks before it maps them, and ask a copy-on-write file
/// system to overwrite new `-wal` and `-shm` files in place.
void reserve_log_space();

/// Makes a new connection test that the index is writable before each change. If it is not, as on a
/// full copy-on-write disk, a transaction gets SQLITE_FULL, and reads go on.
void guard_index(sqlite3* handle);

}  // namespace berth::sql
