#include "io/remote/gateway/translation.hpp"

#include "base/result.hpp"
#include "tests/support/catch.hpp"

namespace berth::remote {

TEST_CASE("a creation for an owner reaches admission with that owner and all else that it states") {
  const create plain{.length = std::uint64_t{5}, .idempotency_key = "once"};
  CHECK(from_wire(plain).owner.empty());
  const create_upload asked = from_wire(create_for{plain, "김민지"});
  CHECK(asked.owner == "김민지");
  CHECK(asked.length == 5);
  CHECK(asked.idempotency_key == "once");
}

TEST_CASE("an owner's name that is not printable text is refused") {
  const create_for request{{}, "ann\nbob"};
  CHECK(catch_failure([&] { from_wire(request); }).is(errc::invalid_request));
}

}  // namespace berth::remote
