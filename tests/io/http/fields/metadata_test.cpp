#include "messages/metadata.hpp"

#include "base/encoding.hpp"
#include "io/http/route.hpp"
#include "tests/support/property.hpp"

namespace berth::testing {

TEST_CASE("Metadata keeps any values in the client's order, however the header is spaced") {
  check_property([] {
    http::header_list pairs;
    std::string header;
    for (std::size_t left = between(0, 6); left > 0; --left) {
      const auto& [key, value] = pairs.emplace_back(text_of("abcXYZ-_.=\"") + std::to_string(left),
                                                    any_bytes(between(0, 20)));
      header += any_blanks() + key + " " + to_base64(value) + any_blanks() + ",";
    }
    const upload_metadata parsed = upload_metadata::parse(header).value();
    RC_ASSERT(parsed.pairs() == pairs);
    RC_ASSERT(upload_metadata::parse(parsed.encoded()).value().pairs() == pairs);
  });
}

TEST_CASE("Setting a metadata key replaces it, and a header may not repeat it") {
  check_property([] {
    const std::string key = text_of("abc");
    const std::string value = any_bytes(between(0, 20));
    upload_metadata metadata = upload_metadata::parse(key + " b2xk,other").value();
    metadata.set(key, value);
    RC_ASSERT((metadata.pairs() == http::header_list{{key, value}, {"other", ""}}));
    RC_ASSERT(upload_metadata::parse(metadata.encoded() + "," + key).is(errc::invalid_request));
  });
}

TEST_CASE("A metadata key that the header cannot carry is refused") {
  upload_metadata metadata;
  for (const char* key : {"", "a b", "a,b", "a\r\nb", "\xff"})
    CHECK_THROWS_AS(metadata.set(key, "x"), failure);
  CHECK_FALSE(upload_metadata::parse("a\x01 YQ=="));
  CHECK(upload_metadata::parse("名 YQ==")->get("名") == "a");
}

}  // namespace berth::testing
