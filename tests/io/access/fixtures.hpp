#pragma once

#include <chrono>
#include <string>

#include "base/result.hpp"
#include "persistence/metadata/accounts.hpp"
#include "persistence/metadata/open.hpp"

namespace berth::access_tests {

inline constexpr timestamp noon{std::chrono::seconds{1'800'000'000}};

/// "code: message" of the failure that a call throws, or "accepted".
template <class Function>
std::string outcome_of(Function&& function) {
  const auto outcome = catch_failure(std::forward<Function>(function));
  if (outcome) return "accepted";
  return std::string(name_of(outcome.error().code)) + ": " + outcome.error().message;
}

struct empty_accounts {
  empty_accounts() { sql::migrate(*database); }

  std::unique_ptr<sql::database> database = sql::open(":memory:");
  accounts store{*database};
};

}  // namespace berth::access_tests
