#pragma once

#include <memory>
#include <type_traits>
#include <utility>
#include <variant>

#include "base/error.hpp"

namespace berth {

/// The value of an operation that has nothing to return.
struct done {};

/// A value, or the error that stands in its place. The error is on the heap, because it is large
/// and rare, and every waiting coroutine holds several results.
template <class T = done>
class [[nodiscard]] result {
 public:
  using value_type = T;

  result() : content_(std::in_place_index<1>) {}
  result(T value) : content_(std::in_place_index<0>, std::move(value)) {}
  result(berth::error cause)
      : content_(std::in_place_index<1>, std::make_shared<const berth::error>(std::move(cause))) {}

  explicit operator bool() const { return content_.index() == 0; }
  bool is(errc code) const { return !*this && error().code == code; }
  const berth::error& error() const {
    static const berth::error missing{.message = "There is no result."};
    const auto& cause = std::get<1>(content_);
    return cause ? *cause : missing;
  }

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
  std::variant<T, std::shared_ptr<const berth::error>> content_;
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
