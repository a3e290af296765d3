#pragma once

#include <exception>

#include "base/result.hpp"

namespace berth {

/// The answer of a worker whose queue is full.
inline error overload() {
  return {.code = errc::overloaded, .message = "The server is overloaded. Try again."};
}

/// Whatever blocking work throws becomes its answer, so a worker's thread survives it.
template <class Function>
auto catch_any(Function function) -> decltype(catch_failure(function)) {
  try {
    return catch_failure(function);
  } catch (const std::exception& thrown) {
    return error{
        .code = errc::internal, .message = "The server met a fault.", .detail = thrown.what()};
  }
}

}  // namespace berth
