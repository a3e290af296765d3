#include "messages/authorization.hpp"

#include "base/result.hpp"
#include "tests/support/catch.hpp"

namespace berth {
namespace {

principal holder_of_scope(scope held) {
  return {.tenant = "acme", .scopes = static_cast<std::uint8_t>(held)};
}

}  // namespace

TEST_CASE("the scope upload cancels an unfinished upload, and only remove deletes a finished one") {
  const auto may_end = [](scope held, upload_state state) {
    const principal who = holder_of_scope(held);
    return may(who, action::cancel) &&
           catch_failure([&] { expect_may_end(who, {.tenant = "acme", .state = state}); });
  };
  CHECK(may_end(scope::upload, upload_state::uploading));
  CHECK_FALSE(may_end(scope::upload, upload_state::ready));
  CHECK_FALSE(may_end(scope::read, upload_state::uploading));
  CHECK(may_end(scope::remove, upload_state::ready));
  CHECK(may_end(scope::admin, upload_state::ready));
}

TEST_CASE("only an administrator lists the uploads of other tenants") {
  CHECK(listed_tenant(holder_of_scope(scope::admin), "").empty());
  CHECK(listed_tenant(holder_of_scope(scope::list), "") == "acme");
  CHECK(catch_failure([] {
          listed_tenant(holder_of_scope(scope::list), "other");
        }).is(errc::forbidden));
}

}  // namespace berth
