#pragma once

#include <unistd.h>

#include <utility>

namespace berth {

class owned_fd {
 public:
  explicit owned_fd(int descriptor = -1) : descriptor_(descriptor) {}
  owned_fd(owned_fd&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  owned_fd& operator=(owned_fd&&) = delete;
  ~owned_fd() { close(); }

  /// Returns the descriptor, or a negative number, which `poll` ignores, once it is closed.
  int get() const { return descriptor_; }
  void close() {
    if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  }

 private:
  int descriptor_;
};

}  // namespace berth
