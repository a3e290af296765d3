#pragma once

#include <span>

namespace berth {

/// Has the kernel run `fdatasync` on the files side by side, so that they share the flushes of the
/// disk's cache. False, with `errno` set, if one failed.
bool sync_at_once(std::span<const int> descriptors);

}  // namespace berth
