#pragma once

#include "config/settings.hpp"

namespace berth::server {

void make_data_directory(const settings& chosen);

/// Makes the data directory, and keeps other servers from its embedded database while it lives.
class directory_lock {
 public:
  explicit directory_lock(const settings& chosen);
  ~directory_lock();
  directory_lock(const directory_lock&) = delete;
  directory_lock& operator=(const directory_lock&) = delete;

 private:
  int descriptor_ = -1;
};

}  // namespace berth::server
