#include "persistence/metadata/sqlite/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "messages/error.hpp"

namespace berth::sql {

side_file::side_file(const std::string& path, int flags)
    : descriptor_(::open(path.c_str(), flags | O_CLOEXEC, 0600)), open_error_(errno) {}

side_file::~side_file() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void side_file::sync() const {
  if (descriptor_ < 0 ? open_error_ == ENOENT : ::fsync(descriptor_) == 0) return;
  fail(errc::unavailable, "The database is unavailable.",
       "cannot sync its log: " +
           std::generic_category().message(descriptor_ < 0 ? open_error_ : errno));
}

void side_file::claim_space(std::int64_t bytes) const noexcept {
  if (descriptor_ >= 0) ::fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, 0, bytes);
}

bool side_file::give_up_space() const noexcept {
  struct stat status{};
  return ::fstat(descriptor_, &status) == 0 && status.st_blocks > 0 &&
         ::ftruncate(descriptor_, 0) == 0;
}

}  // namespace berth::sql
