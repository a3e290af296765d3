#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <string>

#include <boost/core/noncopyable.hpp>
#include "io/cli/transfer/local_file.hpp"

namespace berth::cli {

/// Computes a file's SHA-256 beside its upload. It keeps pace with the sender, so that a file
/// larger than memory is read from the disk once.
class file_hasher : boost::noncopyable {
 public:
  file_hasher(const local_file& file, std::uint64_t size);
  ~file_hasher();

  /// Lets the hasher advance by so many bytes, which the sender has read. Any thread may call it.
  void allow(std::uint64_t bytes);
  /// Waits for the raw digest. Called once.
  std::string finish();

 private:
  std::string hash(const local_file& file);

  std::uint64_t size_;
  std::atomic<std::uint64_t> allowed_;
  std::atomic<bool> abandoned_ = false;
  std::future<std::string> digest_;
};

}  // namespace berth::cli
