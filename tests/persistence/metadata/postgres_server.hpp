#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

namespace berth::testing {

/// A directory that is removed with all that it holds.
class metadata_scratch {
 public:
  metadata_scratch();
  ~metadata_scratch();
  metadata_scratch(const metadata_scratch&) = delete;
  metadata_scratch& operator=(const metadata_scratch&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// A private PostgreSQL from Debian's package, on a socket in its own directory. Its default is
/// `synchronous_commit = off`, which berth has to override.
class postgres_server {
 public:
  /// Is started at the first call, and ends with the program.
  static postgres_server& shared();
  ~postgres_server();

  /// The URL of a new, empty schema.
  std::string fresh_url();
  /// Ends it at once, as a crash would.
  void crash();
  void start();

 private:
  postgres_server();
  std::string url() const;

  metadata_scratch directory_;
  pid_t process_ = 0;
  int schemas_ = 0;
};

}  // namespace berth::testing
