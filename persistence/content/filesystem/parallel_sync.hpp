#pragma once

#include <span>
#include <string_view>

namespace berth {

struct sync_order {
  int descriptor = -1;
  /// `fdatasync`, and not `fsync`.
  bool data_only = false;
  std::string_view path;
};

/// Has the kernel run the syncs side by side, so that they share the flushes of the disk's cache.
/// Gives one that failed, with `errno` set, or else null.
const sync_order* sync_at_once(std::span<const sync_order> orders);

}  // namespace berth
