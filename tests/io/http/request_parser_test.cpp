#include "io/http/request_parser.hpp"

#include "messages/encoding.hpp"
#include "tests/support/property.hpp"

namespace berth::testing {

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

    http::request_parser parser;
    parser.parse_head("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n");
    std::string decoded;
    std::string unused;
    for (bool finished = false; !finished;) {
      RC_ASSERT(!wire.empty());
      const std::size_t size = between(1, 30);
      std::string buffer = unused + wire.substr(0, size);
      wire.erase(0, size);
      const http::request_parser::decoded step = parser.decode_chunks(buffer);
      decoded.append(buffer, 0, step.size);
      unused = step.unused;
      finished = step.finished;
    }
    RC_ASSERT(decoded == content);
    RC_ASSERT(unused + wire == "next");
    RC_ASSERT((parser.trailers().find("a") == "1, 2"));
  });
}

TEST_CASE("An empty chunked body may come byte by byte") {
  http::request_parser parser;
  parser.parse_head("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n");
  const std::string wire = "0\r\n\r\n";
  for (std::size_t size = 0; size <= wire.size(); ++size) {
    std::string buffer = wire.substr(0, size);
    const http::request_parser::decoded step = parser.decode_chunks(buffer);
    CHECK(step.finished == (size == wire.size()));
    CHECK(step.unused.size() == size % wire.size());
  }
}

TEST_CASE("A long chunk header or trailer is refused even if it comes in one read") {
  const std::string filler(http::request_parser::max_framing_bytes, 'a');
  for (std::string wire : {"1;" + filler + "\r\nx", "0\r\nA: " + filler + "\r\n\r\n"}) {
    http::request_parser parser;
    parser.parse_head("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n");
    CHECK_THROWS_AS(parser.decode_chunks(wire), failure);
  }
}

}  // namespace berth::testing
