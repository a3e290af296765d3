#include "persistence/metadata/sqlite/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.hpp"

namespace berth::sql {

side_file::side_file(const std::string& path, int flags)
    : file_(::open(path.c_str(), flags | O_CLOEXEC, 0600)), open_error_(errno) {}

void side_file::sync() const {
  if (file_.get() < 0 ? open_error_ == ENOENT : ::fsync(file_.get()) == 0) return;
  fail(errc::unavailable, "The database is unavailable.",
       "cannot sync its log: " +
           std::generic_category().message(file_.get() < 0 ? open_error_ : errno));
}

void side_file::claim_space(std::int64_t bytes) const noexcept {
  if (file_.get() >= 0) ::fallocate(file_.get(), FALLOC_FL_KEEP_SIZE, 0, bytes);
}

bool side_file::give_up_space() const noexcept {
  struct stat status{};
  return ::fstat(file_.get(), &status) == 0 && status.st_blocks > 0 &&
         ::ftruncate(file_.get(), 0) == 0;
}

std::optional<named_file::inode> named_file::find_inode() const {
  struct statx found{};
  if (::statx(AT_FDCWD, path_.c_str(), 0, STATX_INO, &found) != 0) return std::nullopt;
  return inode{makedev(found.stx_dev_major, found.stx_dev_minor), found.stx_ino};
}

void named_file::expect_in_place() const {
  if (find_inode() != inode_)
    fail(errc::unavailable, "The database is unavailable.",
         path_ + " was removed, moved or replaced while it was open");
}

void named_file::expect_writable() const {
  if (::utimensat(AT_FDCWD, path_.c_str(), nullptr, 0) == 0) return;
  // Other errors are ignored, since a user who may write the file may not be allowed to set times.
  if (errno == EROFS || errno == EIO)
    fail(errc::unavailable, "The database is unavailable.",
         "cannot write " + path_ + ": " + std::generic_category().message(errno));
}

}  // namespace berth::sql
