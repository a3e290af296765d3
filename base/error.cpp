#include "base/error.hpp"

#include <array>

namespace berth {

std::string_view name_of(errc code) {
  static constexpr auto names = std::to_array<std::string_view>({
      "invalid-request",  "unauthenticated",   "forbidden",
      "refused",          "not-found",         "gone",
      "not-ready",        "duplicate",         "offset-mismatch",
      "length-mismatch",  "too-large",         "already-complete",
      "not-appendable",   "quota-exceeded",    "rate-limited",
      "no-space",         "stale-token",       "lease-held",
      "content-conflict", "checksum-mismatch", "digest-mismatch",
      "rejected",         "verifying",         "ambiguous-completion",
      "overloaded",       "draining",          "unavailable",
      "outcome-unknown",  "wrong-store",       "internal",
  });
  static_assert(names.size() == static_cast<std::size_t>(errc::internal) + 1);
  return names.at(static_cast<std::size_t>(code));
}

std::optional<errc> errc_named(std::string_view name) {
  for (unsigned code = 0; code <= static_cast<unsigned>(errc::internal); ++code)
    if (name_of(static_cast<errc>(code)) == name) return static_cast<errc>(code);
  return std::nullopt;
}

bool is_verdict(const error& cause) {
  return cause.code == errc::rejected || cause.code == errc::digest_mismatch;
}

error shutting_down() {
  return {.code = errc::draining, .message = "The server is shutting down. Try again in a moment."};
}

std::string describe(const error& cause) {
  return cause.detail.empty() ? cause.message : cause.message + " (" + cause.detail + ")";
}

void fail(errc code, std::string message, std::string detail) {
  throw failure({.code = code, .message = std::move(message), .detail = std::move(detail)});
}

}  // namespace berth
