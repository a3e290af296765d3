#include "io/http/http1/request_parser.hpp"

#include <array>
#include <random>

#include "base/encoding.hpp"
#include "base/result.hpp"
#include "tests/support/property.hpp"

namespace berth::testing {
namespace {

/// The content, if the body is whole and well formed. A read may also bring nothing new.
std::optional<std::string> decode_in_reads(std::string wire, std::size_t read_size) {
  http::http1::request_parser parser;
  parser.parse_head("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n");
  std::string content;
  std::string unused;
  for (bool brings_bytes = false; !wire.empty() || !brings_bytes; brings_bytes = !brings_bytes) {
    const std::size_t size = brings_bytes ? read_size : 0;
    std::string buffer = unused + wire.substr(0, size);
    wire.erase(0, size);
    const auto step = catch_failure([&] { return parser.decode_chunks(buffer); });
    if (!step) break;
    content.append(buffer, 0, step->size);
    if (step->finished) return content;
    unused = step->unused;
  }
  return std::nullopt;
}

}  // namespace

TEST_CASE("A chunked body decodes to the same bytes and trailers wherever the reads end") {
  check_property([] {
    std::string content;
    std::string wire;
    for (std::size_t left = between(0, 6); left > 0; --left) {
      const std::string chunk = any_bytes(between(1, 40));
      content += chunk;
      wire += to_hex(std::string(1, static_cast<char>(chunk.size())));
      wire.append(between(0, 1) == 0 ? "" : ";a=\"b\"").append("\r\n").append(chunk).append("\r\n");
    }
    wire += "0\r\nA: 1\r\na: 2\r\n\r\nnext";

    http::http1::request_parser parser;
    parser.parse_head("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n");
    std::string decoded;
    std::string unused;
    for (bool finished = false; !finished;) {
      RC_ASSERT(!wire.empty());
      const std::size_t size = between(1, 30);
      std::string buffer = unused + wire.substr(0, size);
      wire.erase(0, size);
      const http::http1::request_parser::decoded step = parser.decode_chunks(buffer);
      decoded.append(buffer, 0, step.size);
      unused = step.unused;
      finished = step.finished;
    }
    RC_ASSERT(decoded == content);
    RC_ASSERT(unused + wire == "next");
    RC_ASSERT((parser.trailers().find("a") == "1, 2"));
  });
}

TEST_CASE("Any chunk framing, good or bad, has one outcome wherever the reads end") {
  constexpr auto pieces =
      std::to_array<std::string_view>({"0\r\n", "1\r\nx\r\n", "\r\n", "\r\n", "0", "1", "\r", "\n",
                                       ";a", "=\"", "\"", " ", "A: b\r\n"});
  std::mt19937 numbers(1);  // NOLINT(bugprone-random-generator-seed): a test repeats.
  int whole_bodies = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string wire;
    for (std::size_t left = numbers() % 8; left > 0; --left)
      wire += pieces[numbers() % pieces.size()];
    const std::optional<std::string> content = decode_in_reads(wire, wire.size());
    if (content) ++whole_bodies;
    if (decode_in_reads(wire, 1 + (numbers() % 4)) != content) FAIL("differs for " << to_hex(wire));
  }
  CHECK(whole_bodies > 100);
}

TEST_CASE("An empty chunked body may come byte by byte") {
  http::http1::request_parser parser;
  parser.parse_head("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n");
  const std::string wire = "0\r\n\r\n";
  for (std::size_t size = 0; size <= wire.size(); ++size) {
    std::string buffer = wire.substr(0, size);
    const http::http1::request_parser::decoded step = parser.decode_chunks(buffer);
    CHECK(step.finished == (size == wire.size()));
    CHECK(step.unused.size() == size % wire.size());
  }
}

TEST_CASE("A long chunk header or trailer is refused even if it comes in one read") {
  const std::string filler(http::http1::request_parser::max_framing_bytes, 'a');
  for (std::string wire : {"1;" + filler + "\r\nx", "0\r\nA: " + filler + "\r\n\r\n"}) {
    http::http1::request_parser parser;
    parser.parse_head("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n");
    CHECK_THROWS_AS(parser.decode_chunks(wire), failure);
  }
}

}  // namespace berth::testing
