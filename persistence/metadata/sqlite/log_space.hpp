#pragma once

// SQLite maps the index of its log, the file `-shm`, into memory. A write to a page for which the
// disk has no room kills the process with SIGBUS, so the room is secured before SQLite writes.

struct sqlite3;

namespace berth::sql {

/// From now on, an index owns its blocks before it is mapped, and a file system that copies on
/// write is asked to overwrite new logs and indexes in place.
void reserve_log_space();

/// Has a new connection make the index writable before it changes it. If the disk refuses, as a
/// full one does that must copy the pages, a transaction gets SQLITE_FULL, and reads go on.
void guard_index(sqlite3* handle);

}  // namespace berth::sql
