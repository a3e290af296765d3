#pragma once

namespace berth {

/// Set on the threads that run sockets and actors. No call that can block may run on them (C14).
inline thread_local bool on_event_loop = false;

}  // namespace berth
