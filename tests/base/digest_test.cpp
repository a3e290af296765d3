#include "base/digest.hpp"

#include "base/encoding.hpp"
#include "base/result.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/seeded_random.hpp"

namespace berth {

TEST_CASE("SHA-256 gives the values of FIPS 180") {
  CHECK(to_hex(sha256("")) == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  CHECK(to_hex(sha256("abc")) ==
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_CASE("HMAC-SHA-256 gives the value of RFC 4231") {
  CHECK(to_hex(hmac_sha256("Jefe", "what do ya want for nothing?")) ==
        "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
}

TEST_CASE("A digest that is saved at any offset continues to the same value") {
  const std::string content = testing::seeded_random(1).bytes(200);
  for (std::size_t offset = 0; offset <= content.size(); ++offset) {
    running_digest before;
    before.update(content.substr(0, offset));
    running_digest after(before.save());
    after.update(content.substr(offset));
    REQUIRE(after.value() == sha256(content));
  }
}

TEST_CASE("Two digests that are updated side by side get the values that each would alone") {
  const std::string content = testing::seeded_random(2).bytes(1000);
  const std::string_view one = std::string_view(content).substr(0, GENERATE(70, 330, 500));
  const std::string_view other = std::string_view(content).substr(500);
  for (std::size_t ones_lead = 0; ones_lead <= 70; ++ones_lead)
    for (const std::size_t others_lead : {0, 1, 63, 64, 500}) {
      running_digest first;
      running_digest second;
      first.update(one.substr(0, ones_lead));
      second.update(other.substr(0, others_lead));
      first.update_beside(one.substr(ones_lead), second, other.substr(others_lead));
      REQUIRE(first.value() == sha256(one));
      REQUIRE(second.value() == sha256(other));
    }
}

TEST_CASE("Side by side, a digest's count of bits carries past 32 bits") {
  const std::string near_carry = running_digest().save().replace(64, 16, "00000000fffffe00");
  const std::string content = testing::seeded_random(3).bytes(256);
  running_digest alone(near_carry);
  running_digest paired(near_carry);
  running_digest other;
  alone.update(content);
  paired.update_beside(content, other, content);
  CHECK(paired.save() == alone.save());
}

TEST_CASE("Reading a digest's value does not end it") {
  running_digest digest;
  digest.update("ab");
  CHECK(digest.value() == sha256("ab"));
  digest.update("c");
  CHECK(digest.value() == sha256("abc"));
}

TEST_CASE("The saved state of a digest is the same on every platform") {
  running_digest digest;
  digest.update("abc");
  CHECK(digest.save() ==
        "6a09e667bb67ae853c6ef372a54ff53a510e527f9b05688c1f83d9ab5be0cd19"
        "0000000000000018"
        "616263");
}

TEST_CASE("A damaged digest state is a conflict") {
  const std::string sound = running_digest().save();
  const std::string damaged = GENERATE_COPY(std::string("not hex"), sound.substr(2),
                                            sound + std::string(128, '0'), sound + "0");
  CHECK(catch_failure([&] { return running_digest(damaged); }).is(errc::content_conflict));
}

TEST_CASE("A checksum covers all pieces, with each algorithm") {
  const auto hex_of = [](checksum_algorithm algorithm) {
    running_checksum sum(algorithm);
    sum.update("a");
    sum.update("bc");
    return to_hex(sum.finish().value);
  };
  CHECK(hex_of(checksum_algorithm::md5) == "900150983cd24fb0d6963f7d28e17f72");
  CHECK(hex_of(checksum_algorithm::sha1) == "a9993e364706816aba3e25717850c26c9cd0d89d");
  CHECK(hex_of(checksum_algorithm::sha256) == to_hex(sha256("abc")));
  CHECK(hex_of(checksum_algorithm::sha512).starts_with("ddaf35a193617abacc417349ae204131"));
}

}  // namespace berth
