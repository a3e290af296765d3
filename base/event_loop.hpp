#pragma once

#include <source_location>

namespace berth {

/// Set on the threads that run sockets and actors. No call that can block may run on them (C14).
inline thread_local bool on_event_loop = false;

/// Is given the name of each function that breaks that rule. Set it before the loops run.
inline void (*report_blocking_call)(const char* function) = nullptr;

/// The low-level functions that can block make this call first, and so cover all their callers.
inline void note_blocking_call(std::source_location where = std::source_location::current()) {
  if (on_event_loop && report_blocking_call != nullptr) report_blocking_call(where.function_name());
}

}  // namespace berth
