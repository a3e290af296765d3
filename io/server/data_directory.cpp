#include "io/server/data_directory.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <system_error>

#include "base/result.hpp"
#include "io/server/stores.hpp"
#include "persistence/content/filesystem/file_system.hpp"

namespace berth::server {

void make_data_directory(const settings& chosen) {
  const result<> made =
      catch_failure([&] { posix_file_system()->make_directory(chosen.data_dir); });
  if (!made)
    fail(errc::unavailable,
         "Cannot make the data directory " + chosen.data_dir + ": " + made.error().detail);
}

owned_fd lock_data_directory(const settings& chosen) {
  make_data_directory(chosen);
  if (!is_embedded(chosen)) return owned_fd();
  const std::string path = database_location(chosen) + ".lock";
  owned_fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (file.get() < 0)
    fail(errc::unavailable, "Cannot open " + path + ": " + std::generic_category().message(errno));
  if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
  fail(errc::unavailable, "Another berth server is already using " + chosen.data_dir +
                              ". Stop it, or give this one its own --data-dir. Several servers can "
                              "share PostgreSQL, but not SQLite.");
}

}  // namespace berth::server
