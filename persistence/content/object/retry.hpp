#pragma once

#include <functional>

#include "base/time.hpp"

namespace berth::object {

/// Calls `attempt` until it returns, at most five times and with growing pauses. An attempt that
/// throws `failure` is repeated only if it has set `may_retry`. The second or a later failure is
/// final once `time_limit` has passed. Throws the last failure.
void with_retries(duration time_limit, const std::function<void(bool& may_retry)>& attempt);

}  // namespace berth::object
