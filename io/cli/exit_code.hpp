#pragma once

#include "base/error.hpp"

namespace berth::cli {

inline constexpr int exit_ok = 0;
/// Any other failure, and a finding of `berth check`.
inline constexpr int exit_failed = 1;
/// A bad argument or setting.
inline constexpr int exit_usage = 2;
/// The server or a store did not answer. Running the command again may succeed.
inline constexpr int exit_unavailable = 3;
/// The key is missing or wrong, or lacks a scope.
inline constexpr int exit_denied = 4;
/// The server will not take the upload: size, quota, space, a hook or a check.
inline constexpr int exit_refused = 5;
/// The bytes differ from their digest.
inline constexpr int exit_corrupt = 6;
/// There is no such thing, or it is not READY.
inline constexpr int exit_missing = 7;

int exit_code_of(errc code);

}  // namespace berth::cli
