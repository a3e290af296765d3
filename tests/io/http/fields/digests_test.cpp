#include "io/http/fields/digests.hpp"

#include "base/encoding.hpp"
#include "tests/support/property.hpp"

namespace berth::testing {

TEST_CASE("A SHA-256 is found among other digests, and only at its own size") {
  check_property([] {
    const std::string raw = any_bytes(between(30, 34));
    const std::string other = "md5=:" + to_base64(any_bytes(16)) + ":, unknown=1";
    const std::string field = between(0, 1) == 0 ? other + "," + http::digest_field(raw)
                                                 : http::digest_field(raw) + ", " + other;
    const result<std::string> parsed = http::parse_repr_digest(field);
    RC_ASSERT(static_cast<bool>(parsed) == (raw.size() == 32));
    RC_ASSERT(
        (!parsed || (parsed.value() == raw && http::parse_content_digest(field)->size() == 2)));
    RC_ASSERT(http::parse_repr_digest(other).is(errc::invalid_request));
  });
}

TEST_CASE("An Upload-Checksum gives its algorithm and its bytes") {
  check_property([] {
    const std::vector<std::string> names{"md5", "SHA1", "sha256", "sha512"};
    const std::size_t index = between(0, names.size() - 1);
    const checksum stated{static_cast<checksum_algorithm>(index), any_bytes(between(1, 64))};
    const std::string field = names[index] + " " + any_blanks() + to_base64(stated.value);
    RC_ASSERT((http::parse_upload_checksum(field).value() == stated));
    RC_ASSERT(http::parse_upload_checksum("x" + field).is(errc::invalid_request));
    RC_ASSERT(http::parse_upload_checksum(field + "!").is(errc::invalid_request));
  });
}

TEST_CASE("A digest is wanted only with a weight above zero") {
  CHECK(http::wants_sha256("sha-512=3, sha-256=10"));
  CHECK_FALSE(http::wants_sha256("sha-256=0"));
  CHECK_FALSE(http::wants_sha256("sha-512=3"));
}

}  // namespace berth::testing
