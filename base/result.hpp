#pragma once

#include <type_traits>
#include <utility>
#include <variant>

#include "base/error.hpp"

namespace berth {

/// The value of an operation that has nothing to return.
struct done {};

/// A value, or the error that stands in its place.
template <class T = done>
class [[nodiscard]] result {
 public:
  using value_type = T;

  result() : content_(berth::error{.message = "There is no result."}) {}
  result(T value) : content_(std::move(value)) {}
  result(berth::error cause) : content_(std::move(cause)) {}

  explicit operator bool() const { return content_.index() == 0; }
  bool is(errc code) const { return !*this && error().code == code; }
  const berth::error& error() const { return std::get<1>(content_); }

  /// Throws the error as a `failure` if there is no value.
  T& value() & { return const_cast<T&>(std::as_const(*this).value()); }
  T value() && { return std::move(value()); }
  const T& value() const& {
    if (!*this) throw failure(error());
    return std::get<0>(content_);
  }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

 private:
  std::variant<T, berth::error> content_;
};

template <class T>
using or_done = std::conditional_t<std::is_void_v<T>, done, T>;

/// Calls a function, and turns a `failure` that it throws into a value.
template <class Function>
result<or_done<std::invoke_result_t<Function>>> catch_failure(Function&& function) {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Function>>) {
      std::forward<Function>(function)();
      return done{};
    } else {
      return std::forward<Function>(function)();
    }
  } catch (const failure& thrown) {
    return thrown.cause();
  }
}

}  // namespace berth
