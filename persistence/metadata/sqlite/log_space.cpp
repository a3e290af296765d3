#include "persistence/metadata/sqlite/log_space.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sqlite3.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <cerrno>
#include <mutex>
#include <string_view>

// The work is done on SQLite's own descriptors, since closing another one for the same file would
// drop SQLite's locks.

namespace berth::sql {
namespace {

constexpr int region_bytes = 32768;
/// The first of the index's locks is the writer's.
constexpr int write_lock = 0;

/// Faults the pages in for writing, and returns false where a write would raise SIGBUS. A kernel
/// before 5.14 cannot tell, so there it returns true.
bool make_writable(void* region, std::size_t size) {
  return ::madvise(region, size, MADV_POPULATE_WRITE) == 0 || errno != EFAULT;
}

int open_in_place(const char* path, int flags, int mode) {
  const int descriptor = ::open(path, flags, mode);
  const std::string_view name(path);
  int attributes = 0;
  // Btrfs takes the attribute while the file is empty. Other file systems refuse it.
  if (descriptor >= 0 && (name.ends_with("-wal") || name.ends_with("-shm")) &&
      ::ioctl(descriptor, FS_IOC_GETFLAGS, &attributes) == 0) {
    attributes |= FS_NOCOW_FL;
    ::ioctl(descriptor, FS_IOC_SETFLAGS, &attributes);
  }
  return descriptor;
}

void* map_allocated(void* address, std::size_t size, int protection, int flags, int descriptor,
                    off_t offset) {
  if ((protection & PROT_WRITE) == 0)
    return ::mmap(address, size, protection, flags, descriptor, offset);
  // SQLite writes one byte in each 4 KiB, which leaves holes where blocks are smaller.
  ::fallocate(descriptor, FALLOC_FL_KEEP_SIZE, offset, static_cast<off_t>(size));
  void* region = ::mmap(address, size, protection, flags, descriptor, offset);
  if (region == MAP_FAILED || make_writable(region, size)) return region;
  ::munmap(region, size);
  errno = ENOSPC;
  return MAP_FAILED;
}

/// Makes writable what this lock's holder may change: every region for the writer, else one page.
bool prepare_index(sqlite3_file* file, int lock) {
  for (int number = 0;; ++number) {
    volatile void* region = nullptr;
    file->pMethods->xShmMap(file, number, region_bytes, 0, &region);
    if (region == nullptr) return true;
    if (lock != write_lock) return make_writable(const_cast<void*>(region), 1);
    if (!make_writable(const_cast<void*>(region), region_bytes)) return false;
  }
}

}  // namespace

void reserve_log_space() {
  static std::once_flag installed;
  std::call_once(installed, [] {
    // `sqlite3_vfs_find` initializes SQLite, and `sqlite3_config` works only before that.
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_vfs* files = sqlite3_vfs_find("unix");
    files->xSetSystemCall(files, "open", reinterpret_cast<sqlite3_syscall_ptr>(open_in_place));
    files->xSetSystemCall(files, "mmap", reinterpret_cast<sqlite3_syscall_ptr>(map_allocated));
  });
}

void guard_index(sqlite3* handle) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  static const sqlite3_io_methods* const plain = file->pMethods;
  static const sqlite3_io_methods guarded = [] {
    sqlite3_io_methods methods = *plain;
    methods.xShmLock = [](sqlite3_file* locked, int lock, int count, int flags) {
      // SQLite takes an exclusive lock for each change of the index. A reader or a checkpoint that
      // gets SQLITE_BUSY goes on without making its change.
      if (flags == (SQLITE_SHM_LOCK | SQLITE_SHM_EXCLUSIVE) && !prepare_index(locked, lock))
        return lock == write_lock ? SQLITE_FULL : SQLITE_BUSY;
      return plain->xShmLock(locked, lock, count, flags);
    };
    return methods;
  }();
  if (file->pMethods == plain) file->pMethods = &guarded;
}

}  // namespace berth::sql
